// What a kernel asks of its device. nvcc -ptx -arch=compute_80 services.cu
#include <cassert>
#include <cstdio>

#include "common.cuh"

KERNEL print(int* results) {
    unsigned id = global_id();
    if (id % 2) results[id] = printf("thread %u: %s %6.2f %lld%%\n", id, "größe", id / 4.0f, -1ll << 40);
}

KERNEL check(unsigned forbidden) { assert(global_id() != forbidden); }

KERNEL trap(unsigned culprit) {
    if (global_id() == culprit) __trap();
}

// Each thread fills an allocation that its neighbour sums and frees.
KERNEL exchange_allocations(unsigned* sums) {
    __shared__ unsigned* blocks[1024];
    unsigned id = thread_id(), next = (id + 1) % block_threads(), sum = 0;
    blocks[id] = static_cast<unsigned*>(malloc((id + 1) * sizeof(unsigned)));
    for (unsigned i = 0; i <= id; i++) blocks[id][i] = i + block_id();
    __syncthreads();
    for (unsigned i = 0; i <= next; i++) sum += blocks[next][i];
    sums[global_id()] = sum;
    free(blocks[next]);
}

KERNEL allocate(size_t bytes, void** result) { *result = malloc(bytes); }

KERNEL release(void** pointer) { free(*pointer); }
