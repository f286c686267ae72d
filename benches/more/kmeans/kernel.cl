// OpenCL C has no atomic addition of floats.
void add_float(volatile __global float* sum, float value)
{
    int seen;
    do {
        seen = as_int(*sum);
    } while (atomic_cmpxchg((volatile __global int*)sum, seen, as_int(as_float(seen) + value)) != seen);
}

// Adds each point to the sums and the count of its nearest centre.
__kernel void kmeans(__global const float2* points, int n, __global const float2* centres, int k,
                     __global float* sums, __global int* counts)
{
    int i = get_global_id(0);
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
    add_float(&sums[2 * nearest], point.x);
    add_float(&sums[2 * nearest + 1], point.y);
    atomic_add(&counts[nearest], 1);
}
