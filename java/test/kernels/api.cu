// The kernels of the API's tests. nvcc -ptx -arch=compute_75 api.cu
#define KERNEL extern "C" __global__ void

__device__ int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL saxpy(int n, float a, const float* x, float* y) {
    int i = global_id();
    if (i < n) y[i] += a * x[i];
}

KERNEL answer(int* result) { *result = 42; }

KERNEL dot(const float* x, const float* y, int n, float* result) {
    int i = global_id();
    if (i < n) atomicAdd(result, x[i] * y[i]);
}

// Returns the second element, and stores `value` in its place.
#define EXCHANGE(name, T) \
    KERNEL exchange_##name(T* array, T value, T* result) { *result = array[1]; array[1] = value; }
EXCHANGE(boolean, bool)
EXCHANGE(byte, signed char)
EXCHANGE(char, unsigned short)
EXCHANGE(short, short)
EXCHANGE(int, int)
EXCHANGE(long, long long)
EXCHANGE(float, float)
EXCHANGE(double, double)

KERNEL mixed(signed char a, double b, short c, long long d, bool e, float f, double* out) {
    out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e; out[5] = f;
}

struct Scaled { const int* values; int count; short factor; };
KERNEL sum_scaled(char first, Scaled scaled, int* result) {
    int sum = first;
    for (int i = 0; i < scaled.count; i++) sum += scaled.values[i] * scaled.factor;
    *result = sum;
}

KERNEL is_null(const int* pointer, bool* result) { *result = pointer == nullptr; }

KERNEL store_both(int* a, int* b, bool* same) { a[0] = 1; b[1] = 2; *same = a == b; }

KERNEL set_bytes(char* bytes, char value) { bytes[threadIdx.x] = value; }

KERNEL store_at(int* target, long long index, int* bystander) { target[index] = 7; }

KERNEL number(int* out) { out[global_id()] = global_id(); }

KERNEL divide(const int* a, const int* b, int* out) {
    int i = threadIdx.x;
    out[2 * i] = a[i] / b[i];
    out[2 * i + 1] = a[i] % b[i];
}

KERNEL fail() { __trap(); }

KERNEL shape(int* out) { out[0] = gridDim.x; out[1] = blockDim.x; atomicMax(&out[2], blockIdx.x); }

KERNEL __launch_bounds__(64) shape_bounded(int* out) {
    out[0] = gridDim.x; out[1] = blockDim.x; atomicMax(&out[2], blockIdx.x);
}

KERNEL count_threads(int* result) { atomicAdd(result, 1); }

// Stores each thread's six ids as decimal digits.
KERNEL ids(int* out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] = blockIdx.z * 100000 + blockIdx.y * 10000
        + blockIdx.x * 1000 + threadIdx.z * 100 + threadIdx.y * 10 + threadIdx.x;
}

KERNEL reverse(int* values) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

__device__ int total = 5;
__constant__ int weights[3] = {1, 2, 3};
KERNEL weigh() { atomicAdd(&total, weights[threadIdx.x]); }

// Sets gate[0], then adds 1 to every `stride`th count, from `first`, until gate[1] is set.
// Each thread stores how often it did.
KERNEL count_until(volatile int* gate, volatile int* counts, int first, int stride, int* rounds) {
    int i = global_id(), round = 0;
    do {
        counts[first + i * stride] += 1;
        round++;
        gate[0] = 1;
    } while (!gate[1]);
    rounds[i] = round;
}

KERNEL endless(int* started) {
    *(volatile int*)started = 1;
    for (;;) asm volatile("");
}
