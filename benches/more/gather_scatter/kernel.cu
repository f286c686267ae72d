// Looks up each element's value, scales it and stores it at the element's new place.
extern "C" __global__ void gather_scatter(const double* table, const long long* from,
                                          const long long* to, double* out, double factor,
                                          long long n)
{
    long long stride = (long long)gridDim.x * blockDim.x;
    for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
        out[to[i]] = factor * table[from[i]];
    }
}
