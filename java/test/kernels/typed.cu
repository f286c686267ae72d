// Kernels with C++ names. nvcc -ptx -arch=compute_75 typed.cu
__global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

namespace lib {
template <typename T> __global__ void scale(T* values, T factor) { values[threadIdx.x] *= factor; }
template __global__ void scale<float>(float*, float);
template __global__ void scale<double>(double*, double);

__global__ void sum(const int* values, long long* result) {
    atomicAdd((unsigned long long*)result, (unsigned long long)values[threadIdx.x]);
}

__global__ void mark(int* out) { *out = 2; }
}

__global__ void mark(int* out) { *out = 1; }

struct Pair { int first, second; };
__global__ void assorted(const float4* vectors, void* anything, Pair pair, long long unused, int* ignored) {
    *(float*)anything = vectors[0].w + pair.second;
}
