#define KERNEL extern "C" __global__ void

constexpr unsigned WHOLE_WARP = 0xffffffff;

__device__ inline unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }

__device__ inline unsigned thread_id() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline unsigned block_id() {
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

__device__ inline unsigned global_id() { return block_id() * block_threads() + thread_id(); }
