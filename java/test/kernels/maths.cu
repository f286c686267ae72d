// libdevice's maths, a kernel for each function. nvcc -ptx -arch=compute_75 maths.cu
#define APPLY(name, type, call)                                    \
    extern "C" __global__ void name(type* xs, const type* ys) {    \
        int i = blockIdx.x * blockDim.x + threadIdx.x;             \
        type x = xs[i];                                            \
        [[maybe_unused]] type y = ys[i];                           \
        xs[i] = call;                                              \
    }
#define BOTH(name, ...) \
    APPLY(name##_float, float, name##f(__VA_ARGS__)) APPLY(name##_double, double, name(__VA_ARGS__))

BOTH(sin, x)
BOTH(cos, x)
BOTH(tan, x)
BOTH(asin, x)
BOTH(acos, x)
BOTH(exp, x)
BOTH(expm1, x)
BOTH(log, x)
BOTH(log1p, x)
BOTH(sinh, x)
BOTH(tanh, x)
BOTH(sqrt, x)
BOTH(cbrt, x)
BOTH(atan2, x, y)
BOTH(hypot, x, y)
BOTH(pow, x, y)
BOTH(remainder, x, y)
