// Counts the points of some rows that lie in the Mandelbrot set. nvcc -ptx -arch=compute_75 escape.cu
__global__ void countInside(const float* rows, int columns, int limit, int* result) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    float cx = -2 + 2.5f * (column + 0.5f) / columns, cy = rows[blockIdx.y];
    float x = 0, y = 0;
    int step = 0;
    for (; step < limit && x * x + y * y <= 4; step++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    int inside = __syncthreads_count(column < columns && step == limit);
    if (threadIdx.x == 0) atomicAdd(result, inside);
}
