// Grids, loops and calls. nvcc -ptx -arch=compute_80 control.cu
#include "common.cuh"

KERNEL coordinates(uint4* out) {
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    out[global_id()] = {threadIdx.x | threadIdx.y << 11 | threadIdx.z << 22,
                        blockIdx.x | blockIdx.y << 20 | blockIdx.z << 26, lane,
                        __ballot_sync(WHOLE_WARP, true)};
}

KERNEL collatz(unsigned n, unsigned* steps) {
    for (unsigned i = global_id(); i < n; i += gridDim.x * blockDim.x) {
        unsigned count = 0;
        for (unsigned long long x = i + 1; x != 1; count++) x = x % 2 ? 3 * x + 1 : x / 2;
        steps[i] = count;
    }
}

// Sorts twelve numbers in a local array, with indices that differ between lanes.
KERNEL insertion_sort(unsigned* rows) {
    unsigned sorted[12], *row = rows + 12 * global_id();
#pragma unroll 1
    for (int i = 0; i < 12; i++) {
        int j = i;
        for (; j > 0 && sorted[j - 1] > row[i]; j--) sorted[j] = sorted[j - 1];
        sorted[j] = row[i];
    }
    for (int i = 0; i < 12; i++) row[i] = sorted[i];
}

__device__ __noinline__ unsigned fibonacci_of(unsigned n) {
    return n < 2 ? n : fibonacci_of(n - 1) + fibonacci_of(n - 2);
}

KERNEL fibonacci(unsigned* numbers) { numbers[global_id()] = fibonacci_of(numbers[global_id()]); }

struct Link {
    const Link* outer;
    unsigned value;
};

// Each call links its own frame into a list, which the deepest call sums.
__device__ __noinline__ unsigned sum_frames(const Link* outer, unsigned depth) {
    Link own = {outer, depth};
    if (depth > 0) return sum_frames(&own, depth - 1) + 1;
    unsigned sum = 0;
    for (const Link* link = &own; link; link = link->outer) sum += link->value;
    return sum;
}

KERNEL linked_frames(unsigned* depths) {
    depths[global_id()] = sum_frames(nullptr, depths[global_id()]);
}

struct Shape {
    unsigned size;
    __device__ virtual unsigned area() const = 0;
};
struct Square : Shape {
    __device__ __noinline__ unsigned area() const override { return size * size; }
};
struct Triangle : Shape {
    __device__ __noinline__ unsigned area() const override { return size * (size + 1) / 2; }
};

KERNEL virtual_calls(unsigned* sizes) {
    Square square;
    Triangle triangle;
    Shape* shapes[] = {&square, &triangle};
    Shape* shape = shapes[sizes[global_id()] % 2];
    shape->size = sizes[global_id()];
    sizes[global_id()] = shape->area();
}
