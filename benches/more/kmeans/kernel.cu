// Adds each point to the sums and the count of its nearest centre.
extern "C" __global__ void kmeans(const float2* points, int n, const float2* centres, int k,
                                  float* sums, int* counts)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;

    float2 point = points[i];
    int nearest = 0;
    float least = INFINITY;
    for (int c = 0; c < k; c++) {
        float dx = point.x - centres[c].x;
        float dy = point.y - centres[c].y;
        float squared = dx * dx + dy * dy;
        if (squared < least) {
            least = squared;
            nearest = c;
        }
    }
    atomicAdd(&sums[2 * nearest], point.x);
    atomicAdd(&sums[2 * nearest + 1], point.y);
    atomicAdd(&counts[nearest], 1);
}
