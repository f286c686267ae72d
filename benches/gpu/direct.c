// The driver's calls, made directly, as GpuBenchmark's yardstick. It needs no toolkit to build: the
// functions are bound when they are first called, to the driver that open() has loaded.
#include <dlfcn.h>
#include <jni.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef void *Handle;
int cuDeviceGet(int *, int);
int cuDevicePrimaryCtxRetain(Handle *, int);
int cuCtxPushCurrent_v2(Handle);
int cuModuleLoadDataEx(Handle *, const void *, unsigned, void *, void **);
int cuModuleGetFunction(Handle *, Handle, const char *);
int cuStreamCreate(Handle *, unsigned);
int cuStreamSynchronize(Handle);
int cuMemAlloc_v2(uint64_t *, size_t);
int cuMemcpyHtoDAsync_v2(uint64_t, const void *, size_t, Handle);
int cuMemcpyDtoHAsync_v2(void *, uint64_t, size_t, Handle);
int cuLaunchKernel(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void **,
                   void **);

#define CHECK(call) check(#call, call)
#define NATIVE(name, ...) JNIEXPORT void JNICALL Java_GpuBenchmark_##name(JNIEnv *env, jclass unused, __VA_ARGS__)

enum { THREADS = 256, NON_BLOCKING = 1 };

static Handle stream, saxpy;
static uint64_t device_x, device_y;

static void check(const char *call, int status) {
    if (status != 0) {
        fprintf(stderr, "%s gave %d\n", call, status);
        exit(1);
    }
}

static void launch(int n, float a) {
    void *arguments[] = {&n, &a, &device_x, &device_y};
    CHECK(cuLaunchKernel(saxpy, (n + THREADS - 1) / THREADS, 1, 1, THREADS, 1, 1, 0, stream, arguments, NULL));
}

// Sunda has initialised the driver. The context stays current on this thread.
NATIVE(open, jint ordinal, jstring ptx, jint length) {
    int device;
    Handle context, module;
    CHECK(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_GLOBAL) == NULL);
    CHECK(cuDeviceGet(&device, ordinal));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxPushCurrent_v2(context));
    const char *text = (*env)->GetStringUTFChars(env, ptx, NULL);
    CHECK(cuModuleLoadDataEx(&module, text, 0, NULL, NULL));
    (*env)->ReleaseStringUTFChars(env, ptx, text);
    CHECK(cuModuleGetFunction(&saxpy, module, "saxpy"));
    CHECK(cuStreamCreate(&stream, NON_BLOCKING));
    CHECK(cuMemAlloc_v2(&device_x, length * sizeof(float)));
    CHECK(cuMemAlloc_v2(&device_y, length * sizeof(float)));
}

// Copy, launch, copy, on the arrays as pageable memory. The device's memory is allocated already.
NATIVE(saxpy, jint n, jfloat a, jfloatArray x, jfloatArray y) {
    float *host_x = (*env)->GetPrimitiveArrayCritical(env, x, NULL);
    float *host_y = (*env)->GetPrimitiveArrayCritical(env, y, NULL);
    CHECK(cuMemcpyHtoDAsync_v2(device_x, host_x, n * sizeof(float), stream));
    CHECK(cuMemcpyHtoDAsync_v2(device_y, host_y, n * sizeof(float), stream));
    launch(n, a);
    CHECK(cuMemcpyDtoHAsync_v2(host_y, device_y, n * sizeof(float), stream));
    CHECK(cuStreamSynchronize(stream));
    (*env)->ReleasePrimitiveArrayCritical(env, y, host_y, 0);
    (*env)->ReleasePrimitiveArrayCritical(env, x, host_x, JNI_ABORT);
}

// The loop is here, so that it pays nothing for JNI.
NATIVE(launch, jint count, jboolean waits_for_each) {
    for (int i = 1; i <= count; i++) {
        launch(1, 2);
        if (waits_for_each || i == count) {
            CHECK(cuStreamSynchronize(stream));
        }
    }
}
