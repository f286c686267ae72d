// Edge strength of a grey image. The border is black.
__kernel void sobel(__global const uchar* in, __global uchar* out, int width, int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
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
