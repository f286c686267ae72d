// One step of the Gray-Scott model on a torus: x is the food, and y the chemical that feeds on it.
// nvcc -ptx -arch=compute_75 reaction.cu
__global__ void step(const float2* from, float2* to, int size, float feed, float kill) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= size || row >= size) return;

    float2 here = from[row * size + column];
    float2 up = from[(row == 0 ? size - 1 : row - 1) * size + column];
    float2 down = from[(row == size - 1 ? 0 : row + 1) * size + column];
    float2 left = from[row * size + (column == 0 ? size - 1 : column - 1)];
    float2 right = from[row * size + (column == size - 1 ? 0 : column + 1)];

    float eaten = here.x * here.y * here.y;
    to[row * size + column] = make_float2(
        here.x + 0.16f * (up.x + down.x + left.x + right.x - 4 * here.x) - eaten + feed * (1 - here.x),
        here.y + 0.08f * (up.y + down.y + left.y + right.y - 4 * here.y) + eaten - (feed + kill) * here.y);
}
