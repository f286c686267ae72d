#define BLOCK 256

// Running totals within each block, by Hillis and Steele's doubling, and each block's sum.
__kernel void scan(__global const int* in, __global int* out, __global int* block_sums, int n)
{
    __local int sums[BLOCK];

    int tid = get_local_id(0);
    int i = get_global_id(0);
    sums[tid] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int offset = 1; offset < BLOCK; offset *= 2) {
        int earlier = tid >= offset ? sums[tid - offset] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[tid] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) out[i] = sums[tid];
    if (tid == BLOCK - 1) block_sums[get_group_id(0)] = sums[tid];
}
