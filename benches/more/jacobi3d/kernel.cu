// One Jacobi sweep for Laplace's equation in a box. The faces are left alone.
extern "C" __global__ void jacobi3d(const double* in, double* out, int nx, int ny, int nz)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1 || z < 1 || z >= nz - 1) return;

    size_t plane = (size_t)nx * ny;
    size_t i = z * plane + (size_t)y * nx + x;
    out[i] = (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - plane] + in[i + plane]) / 6.0;
}
