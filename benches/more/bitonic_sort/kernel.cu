#define BLOCK 512

// Sorts each run of BLOCK keys with a bitonic network.
extern "C" __global__ void bitonic_sort(const float* in, float* out)
{
    __shared__ float keys[BLOCK];

    int tid = threadIdx.x;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    keys[tid] = in[i];
    __syncthreads();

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
            __syncthreads();
        }
    }
    out[i] = keys[tid];
}
