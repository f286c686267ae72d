package dev.sunda.bench.twins;

/** Twins that fill a picture or a field. */
public final class Images {
    private Images() {}

    /** Escape times. */
    public static void mandelbrot(int[] counts, int width, int height, float left, float top, float pitch, int limit) {
        Parallel.each(height, y -> {
            float ci = top + y * pitch;
            for (int x = 0; x < width; x++) {
                float cr = left + x * pitch;
                float zr = 0;
                float zi = 0;
                int steps = 0;
                for (; steps < limit && zr * zr + zi * zi <= 4; steps++) {
                    float next = zr * zr - zi * zi + cr;
                    zi = 2 * zr * zi + ci;
                    zr = next;
                }
                counts[y * width + x] = steps;
            }
        });
    }

    /** One step of heat diffusion. */
    public static void stencil5(float[] in, float[] out, int width, int height, float alpha) {
        System.arraycopy(in, 0, out, 0, width);
        System.arraycopy(in, (height - 1) * width, out, (height - 1) * width, width);
        Parallel.each(height - 2, row -> {
            int first = (row + 1) * width;
            int last = first + width - 1;
            out[first] = in[first];
            for (int i = first + 1; i < last; i++) {
                out[i] = in[i] + alpha * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width] - 4 * in[i]);
            }
            out[last] = in[last];
        });
    }

    /** One Jacobi sweep. */
    public static void jacobi3d(double[] in, double[] out, int nx, int ny, int nz) {
        int plane = nx * ny;
        Parallel.each(nz - 2, layer -> {
            for (int y = 1; y < ny - 1; y++) {
                int first = (layer + 1) * plane + y * nx;
                for (int i = first + 1; i < first + nx - 1; i++) {
                    out[i] = (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - plane] + in[i + plane]) / 6;
                }
            }
        });
    }

    /** Edge strength. The border stays as black as it came. */
    public static void sobel(byte[] in, byte[] out, int width, int height) {
        Parallel.each(height - 2, row -> {
            int first = (row + 1) * width;
            for (int i = first + 1; i < first + width - 1; i++) {
                int gx = smoothed(in, i + 1, width) - smoothed(in, i - 1, width);
                int gy = smoothed(in, i + width, 1) - smoothed(in, i - width, 1);
                out[i] = (byte) Math.min(Math.abs(gx) + Math.abs(gy), 255);
            }
        });
    }

    private static int smoothed(byte[] image, int centre, int step) {
        return (image[centre - step] & 0xff) + 2 * (image[centre] & 0xff) + (image[centre + step] & 0xff);
    }

    /** The depth of the nearest sphere at each pixel. */
    public static void raycast(float[] spheres, int count, float[] depths, int width, int height) {
        Parallel.each(height, y -> {
            float v = (y - 0.5f * height) / height;
            for (int x = 0; x < width; x++) {
                float u = (x - 0.5f * width) / height;
                float scale = 1 / (float) Math.sqrt(u * u + v * v + 1);
                float depth = 100;
                for (int s = 0; s < count; s++) {
                    float t = distanceTo(spheres, 4 * s, u * scale, v * scale, scale);
                    if (t > 0 && t < depth) {
                        depth = t;
                    }
                }
                depths[y * width + x] = depth;
            }
        });
    }

    private static float distanceTo(float[] spheres, int at, float dx, float dy, float dz) {
        float x = spheres[at];
        float y = spheres[at + 1];
        float z = spheres[at + 2];
        float radius = spheres[at + 3];
        float along = x * dx + y * dy + z * dz;
        float inside = along * along - (x * x + y * y + z * z) + radius * radius;
        return inside < 0 ? -1 : along - (float) Math.sqrt(inside);
    }
}
