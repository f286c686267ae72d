// The sum of each warp's 32 elements. The grid covers the input exactly.
extern "C" __global__ void warp_sums(const int* in, int* sums)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = in[i];
    for (int offset = 16; offset > 0; offset /= 2) {
        sum += __shfl_down_sync(0xffffffff, sum, offset);
    }
    if (threadIdx.x % 32 == 0) sums[i / 32] = sum;
}

// C = A * B for n x n matrices, with A's rows and B's columns as pairs of halves.
// A block is one warp, and makes a 16 x 8 tile of C.
extern "C" __global__ void mma_product(const unsigned* a, const unsigned* b, float* c, int n)
{
    int group = threadIdx.x / 4;
    int member = threadIdx.x % 4;
    int row = blockIdx.y * 16 + group;
    int column = blockIdx.x * 8;
    int pairs = n / 2;

    float sums[4] = {};
    for (int k = member; k < pairs; k += 4) {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                     : "r"(a[row * pairs + k]), "r"(a[(row + 8) * pairs + k]),
                       "r"(b[(column + group) * pairs + k]));
    }
    for (int i = 0; i < 4; i++) {
        c[(row + i / 2 * 8) * n + column + 2 * member + i % 2] = sums[i];
    }
}
