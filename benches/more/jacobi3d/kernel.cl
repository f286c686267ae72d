// One Jacobi sweep for Laplace's equation in a box. The faces are left alone.
__kernel void jacobi3d(__global const double* in, __global double* out, int nx, int ny, int nz)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    int z = get_global_id(2);
    if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1 || z < 1 || z >= nz - 1) return;

    size_t plane = (size_t)nx * ny;
    size_t i = z * plane + (size_t)y * nx + x;
    out[i] = (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - plane] + in[i + plane]) / 6.0;
}
