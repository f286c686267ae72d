#define BLOCK 512

// Sorts each run of BLOCK keys with a bitonic network.
__kernel void bitonic_sort(__global const float* in, __global float* out)
{
    __local float keys[BLOCK];

    int tid = get_local_id(0);
    int i = get_global_id(0);
    keys[tid] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int size = 2; size <= BLOCK; size *= 2) {
        for (int gap = size / 2; gap > 0; gap /= 2) {
            int partner = tid ^ gap;
            if (partner > tid) {
                float mine = keys[tid];
                float theirs = keys[partner];
                if ((mine > theirs) == ((tid & size) == 0)) {
                    keys[tid] = theirs;
                    keys[partner] = mine;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[i] = keys[tid];
}
