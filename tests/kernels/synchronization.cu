// Barriers, locks and waiting. nvcc -ptx -arch=compute_80 synchronization.cu
#include "common.cuh"

KERNEL prefix_sums(unsigned* values) {
    extern __shared__ unsigned sums[];
    unsigned id = thread_id();
    sums[id] = values[global_id()];
    for (unsigned distance = 1; distance < block_threads(); distance *= 2) {
        __syncthreads();
        unsigned earlier = id >= distance ? sums[id - distance] : 0;
        __syncthreads();
        sums[id] += earlier;
    }
    values[global_id()] = sums[id];
}

// Every level of the recursion passes each value on to the previous thread.
__device__ __noinline__ unsigned rotate(unsigned value, unsigned levels) {
    __shared__ unsigned ring[1024];
    if (levels == 0) return value;
    ring[thread_id()] = value;
    __syncthreads();
    unsigned next = ring[(thread_id() + 1) % block_threads()];
    __syncthreads();
    return rotate(next, levels - 1) * 3 + value;
}

KERNEL recursive_barriers(unsigned* out, unsigned levels) {
    out[global_id()] = rotate(thread_id(), levels);
}

KERNEL barrier_reductions(uint4* out, unsigned bound) {
    bool below = thread_id() < bound;
    out[global_id()] = {unsigned(__syncthreads_count(below)), __syncthreads_and(below) != 0,
                        __syncthreads_or(below) != 0, 0};
}

KERNEL reverse_survivors(unsigned* out, unsigned survivors) {
    __shared__ unsigned ids[1024];
    if (thread_id() >= survivors) return;
    ids[thread_id()] = thread_id();
    __syncthreads();
    out[thread_id()] = ids[survivors - 1 - thread_id()];
}

// The second of two warps produces, and the first consumes.
KERNEL producer_and_consumer(unsigned* sums, unsigned rounds) {
    __shared__ unsigned mailbox[32];
    unsigned lane = threadIdx.x % 32;
    if (threadIdx.x >= 32) {
        for (unsigned round = 0; round < rounds; round++) {
            mailbox[lane] = round * lane;
            asm volatile("bar.arrive 1, 64;" ::: "memory");
            asm volatile("bar.sync 2, 64;" ::: "memory");
        }
        return;
    }
    for (unsigned round = 0; round < rounds; round++) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        sums[global_id()] += mailbox[31 - lane];
        asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
}

// Each pair of warps has a barrier of its own, and swaps as many times as its number says.
KERNEL paired_warps(unsigned* out) {
    __shared__ unsigned values[256];
    unsigned pair = threadIdx.x / 64, value = threadIdx.x;
    for (unsigned round = 0; round <= pair; round++) {
        values[threadIdx.x] = value + 1000;
        asm volatile("bar.sync %0, 64;" ::"r"(pair + 1) : "memory");
        value = values[threadIdx.x ^ 32];
        asm volatile("bar.sync %0, 64;" ::"r"(pair + 1) : "memory");
    }
    out[threadIdx.x] = value;
}

// Lanes of one warp meet at different instructions for the same barrier.
KERNEL barrier_in_both_arms(unsigned* out) {
    __shared__ unsigned values[1024];
    if (threadIdx.x % 2) {
        values[threadIdx.x] = threadIdx.x * 10;
        asm volatile("barrier.sync 0; // odd" ::: "memory");
        out[threadIdx.x] = values[blockDim.x - 1 - threadIdx.x] + 1;
    } else {
        values[threadIdx.x] = threadIdx.x;
        asm volatile("barrier.sync 0; // even" ::: "memory");
        out[threadIdx.x] = values[blockDim.x - 1 - threadIdx.x];
    }
}

KERNEL mismatched_barriers() {
    asm volatile("bar.sync %0, 64;" ::"r"(threadIdx.x / 32) : "memory");
}

// The reduction that old programs finish without barriers, trusting a warp to run in lockstep.
KERNEL warp_synchronous_sum(unsigned* values) {
    __shared__ volatile unsigned sums[64];
    sums[threadIdx.x] = values[global_id()];
    __syncthreads();
    if (threadIdx.x < 32) {
        for (unsigned distance = 32; distance > 0; distance /= 2) {
            sums[threadIdx.x] += sums[threadIdx.x + distance];
        }
    }
    if (threadIdx.x == 0) values[global_id()] = sums[0];
}

__device__ void count_under_lock(unsigned* lock, volatile unsigned* counter) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *counter = *counter + 1;
    __threadfence();
    atomicExch(lock, 0);
}

KERNEL global_lock(unsigned* state, unsigned every) {
    if (thread_id() % every == 0) count_under_lock(state, state + 1);
}

KERNEL shared_lock(unsigned* counts) {
    __shared__ unsigned lock, counter;
    if (thread_id() == 0) lock = counter = 0;
    __syncthreads();
    count_under_lock(&lock, &counter);
    __syncthreads();
    counts[block_id()] = counter;
}

// Threads take turns from the last to the first, the reverse of any likely schedule.
KERNEL take_turns(unsigned* order) {
    __shared__ volatile unsigned turn;
    if (thread_id() == 0) turn = 0;
    __syncthreads();
    while (turn != block_threads() - 1 - thread_id()) {}
    order[turn] = thread_id();
    turn = turn + 1;
}

// Each block waits for the one that started before it, as single-pass scans do.
KERNEL chained_blocks(unsigned* tickets, volatile unsigned* sums) {
    __shared__ unsigned ticket;
    if (thread_id() == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    while (sums[ticket] == 0) {}
    if (thread_id() == 0) sums[ticket + 1] = sums[ticket] + ticket;
}

KERNEL contended_atomics(unsigned* words, float* sum, unsigned long long* wide) {
    unsigned id = global_id();
    atomicAdd(&words[id % 3], id);
    atomicMax(&words[3], id * 2654435761u);
    atomicInc(&words[4], 999);
    atomicAdd(sum, 0.5f);
    atomicAdd(wide, 1ull << 31);
}

KERNEL unique_tickets(unsigned* next, unsigned* owners) {
    if (global_id() % 3 != 0) owners[atomicAdd(next, 1)] = global_id();
}
