#define BLOCK 256

// Running totals within each block, by Hillis and Steele's doubling, and each block's sum.
extern "C" __global__ void scan(const int* in, int* out, int* block_sums, int n)
{
    __shared__ int sums[BLOCK];

    int tid = threadIdx.x;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    sums[tid] = i < n ? in[i] : 0;
    __syncthreads();

    for (int offset = 1; offset < BLOCK; offset *= 2) {
        int earlier = tid >= offset ? sums[tid - offset] : 0;
        __syncthreads();
        sums[tid] += earlier;
        __syncthreads();
    }
    if (i < n) out[i] = sums[tid];
    if (tid == BLOCK - 1) block_sums[blockIdx.x] = sums[tid];
}
