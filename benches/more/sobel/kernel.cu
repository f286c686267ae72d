// Edge strength of a grey image. The border is black.
extern "C" __global__ void sobel(const unsigned char* in, unsigned char* out, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    int i = y * width + x;
    int strength = 0;
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
        int gx = in[i - width + 1] + 2 * in[i + 1] + in[i + width + 1]
               - in[i - width - 1] - 2 * in[i - 1] - in[i + width - 1];
        int gy = in[i + width - 1] + 2 * in[i + width] + in[i + width + 1]
               - in[i - width - 1] - 2 * in[i - width] - in[i - width + 1];
        strength = abs(gx) + abs(gy);
    }
    out[i] = min(strength, 255);
}
