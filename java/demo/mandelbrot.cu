// nvcc -ptx -arch=compute_75 mandelbrot.cu
// Counts the steps after which each pixel's orbit leaves the circle of radius 2.
extern "C" __global__ void mandelbrot(int* steps, int width, int height, float x0, float y0, float scale, int limit)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;

    // The fused operations are spelled out, so that Java can round in the same way.
    float cx = fmaf(column, scale, x0), cy = fmaf(row, scale, y0);
    float x = 0, y = 0;
    int step = 0;
    for (; step < limit && fmaf(x, x, y * y) <= 4; step++) {
        float nextX = fmaf(x, x, fmaf(-y, y, cx));
        y = fmaf(x + x, y, cy);
        x = nextX;
    }
    steps[row * width + column] = step;
}
