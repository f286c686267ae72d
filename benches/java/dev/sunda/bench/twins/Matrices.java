package dev.sunda.bench.twins;

/** Twins from linear algebra. */
public final class Matrices {
    private static final int TILE = 32;

    private Matrices() {}

    /** y = a * x + y. */
    public static void saxpy(int n, float a, float[] x, float[] y) {
        Parallel.ranges(n, (from, to) -> {
            for (int i = from; i < to; i++) {
                y[i] += a * x[i];
            }
        });
    }

    /** C = A * B, a row at a time. The JIT vectorises a loop only if its arrays share their index. */
    public static void matmulNaive(float[] a, float[] b, float[] c, int m, int n, int k) {
        float[][] rowsOfB = new float[k][n];
        for (int i = 0; i < k; i++) {
            System.arraycopy(b, i * n, rowsOfB[i], 0, n);
        }
        Parallel.each(m, row -> {
            float[] sums = new float[n];
            for (int i = 0; i < k; i++) {
                float factor = a[row * k + i];
                float[] rowOfB = rowsOfB[i];
                for (int column = 0; column < n; column++) {
                    sums[column] += factor * rowOfB[column];
                }
            }
            System.arraycopy(sums, 0, c, row * n, n);
        });
    }

    /** The same product: tiles in shared memory are a GPU's concern. */
    public static void matmulTiled(float[] a, float[] b, float[] c, int m, int n, int k) {
        matmulNaive(a, b, c, m, n, k);
    }

    /** Transposes in strips, for the cache. */
    public static void transposeTiled(float[] in, float[] out, int width, int height) {
        Parallel.each((height + TILE - 1) / TILE, strip -> {
            int end = Math.min(height, (strip + 1) * TILE);
            for (int x = 0; x < width; x++) {
                for (int y = strip * TILE; y < end; y++) {
                    out[x * height + y] = in[y * width + x];
                }
            }
        });
    }

    /** y = A * x for compressed sparse rows. */
    public static void spmvCsr(int rows, int[] rowStart, int[] columns, float[] values, float[] x, float[] y) {
        Parallel.each(rows, row -> {
            float sum = 0;
            for (int j = rowStart[row], end = rowStart[row + 1]; j < end; j++) {
                sum += values[j] * x[columns[j]];
            }
            y[row] = sum;
        });
    }

    /** The softmax of each row. */
    public static void softmaxRows(float[] in, float[] out, int columns) {
        Parallel.each(in.length / columns, row -> {
            int from = row * columns;
            int to = from + columns;
            float greatest = in[from];
            for (int i = from + 1; i < to; i++) {
                greatest = Math.max(greatest, in[i]);
            }
            float total = 0;
            for (int i = from; i < to; i++) {
                out[i] = (float) Math.exp(in[i] - greatest);
                total += out[i];
            }
            for (int i = from; i < to; i++) {
                out[i] /= total;
            }
        });
    }
}
