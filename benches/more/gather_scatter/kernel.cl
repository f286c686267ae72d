// Looks up each element's value, scales it and stores it at the element's new place.
__kernel void gather_scatter(__global const double* table, __global const long* from,
                             __global const long* to, __global double* out, double factor, long n)
{
    long stride = get_global_size(0);
    for (long i = get_global_id(0); i < n; i += stride) {
        out[to[i]] = factor * table[from[i]];
    }
}
