// CUB and cooperative groups. nvcc -ptx -arch=compute_80 libraries.cu
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cuda/memory>

#include "common.cuh"

namespace cg = cooperative_groups;

constexpr int THREADS = 128, ITEMS = 4;

// Gives `work` the block's tile of 512 values, four to a thread, and stores them again.
template <typename T, typename Work>
__device__ void with_tile(T* values, Work work) {
    using Load = cub::BlockLoad<T, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<T, THREADS, ITEMS, cub::BLOCK_STORE_TRANSPOSE>;
    T items[ITEMS], *tile = values + blockIdx.x * THREADS * ITEMS;
    Load().Load(tile, items);
    work(items);
    Store().Store(tile, items);
}

KERNEL radix_sort(int* values) {
    with_tile(values, [](auto& items) { cub::BlockRadixSort<int, THREADS, ITEMS>().Sort(items); });
}

KERNEL merge_sort(double* values) {
    with_tile(values, [](auto& items) {
        cub::BlockMergeSort<double, THREADS, ITEMS>().Sort(items, [](double a, double b) { return a > b; });
    });
}

template <cub::BlockScanAlgorithm ALGORITHM>
__device__ void scan(long long* values) {
    with_tile(values, [](auto& items) {
        cub::BlockScan<long long, THREADS, ALGORITHM>().ExclusiveSum(items, items);
    });
}

KERNEL raking_scan(long long* values) { scan<cub::BLOCK_SCAN_RAKING>(values); }

KERNEL warp_scans(long long* values) { scan<cub::BLOCK_SCAN_WARP_SCANS>(values); }

// A block of 10 x 10 threads, of which only the first `valid` have a value.
KERNEL partial_reduce(const float* values, int valid, float* sums) {
    using Reduce = cub::BlockReduce<float, 10, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 10>;
    float sum = Reduce().Sum(values[global_id()], valid);
    if (thread_id() == 0) sums[blockIdx.x] = sum;
}

KERNEL histogram(const uchar4* samples, unsigned* totals) {
    __shared__ unsigned counts[256];
    uchar4 own = samples[global_id()];
    unsigned char items[ITEMS] = {own.x, own.y, own.z, own.w};
    cub::BlockHistogram<unsigned char, THREADS, ITEMS, 256>().Histogram(items, counts);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += THREADS) atomicAdd(&totals[bin], counts[bin]);
}

KERNEL tiles(const unsigned* values, uint4* out) {
    auto block = cg::this_thread_block();
    auto eight = cg::tiled_partition<8>(block);
    unsigned value = values[global_id()];
    out[global_id()] = {
        cg::reduce(eight, value, cg::plus<unsigned>()),
        cg::inclusive_scan(cg::tiled_partition<32>(block), value),
        eight.shfl(value, 7 - eight.thread_rank()),
        cg::reduce(cg::tiled_partition<64>(block), value, cg::greater<unsigned>()),
    };
}

KERNEL labelled_groups(const unsigned* values, unsigned* sums) {
    unsigned value = values[global_id()];
    auto group = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), value % 3);
    sums[global_id()] = cg::reduce(group, value, cg::plus<unsigned>());
}

// Keeps the odd values, with one atomic for all the lanes that have one.
KERNEL coalesced_filter(const unsigned* values, unsigned* count, unsigned* kept) {
    unsigned value = values[global_id()];
    if (value % 2) {
        auto group = cg::coalesced_threads();
        unsigned first = group.thread_rank() == 0 ? atomicAdd(count, group.size()) : 0;
        kept[group.shfl(first, 0) + group.thread_rank()] = value;
    }
}

KERNEL reverse_asynchronously(unsigned* values) {
    __shared__ alignas(16) unsigned tile[THREADS];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, tile, values + blockIdx.x * THREADS, cuda::aligned_size_t<16>(sizeof tile));
    cg::wait(block);
    values[global_id()] = tile[THREADS - 1 - threadIdx.x];
}
