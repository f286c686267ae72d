package dev.sunda;

import java.util.Map;

/** Headers that kernels include out of habit and that NVRTC lacks, although it knows most of what they declare. */
final class CudaHeaders {
    private static final String INTEGERS = """
            #pragma once
            typedef signed char int8_t;
            typedef unsigned char uint8_t;
            typedef short int16_t;
            typedef unsigned short uint16_t;
            typedef int int32_t;
            typedef unsigned int uint32_t;
            typedef long long int64_t;
            typedef unsigned long long uint64_t;
            """;

    private static final String MATHS = """
            #pragma once
            #define M_E 2.7182818284590452354
            #define M_PI 3.14159265358979323846
            #define INFINITY __int_as_float(0x7f800000)
            #define NAN __int_as_float(0x7fc00000)
            """;

    /** Texts by their names. */
    static final Map<String, String> ALL = Map.of(
            "sunda.cuh", MethodAbi.cudaHeader(),
            "stdint.h", INTEGERS,
            "math.h", MATHS,
            "stdio.h", "",
            "assert.h", "",
            "cuda_runtime.h", "",
            "device_launch_parameters.h", "");

    private CudaHeaders() {}
}
