package dev.sunda.bench.twins;

import java.util.Arrays;

/** Twins that sum, sort, search, filter or mix numbers. */
public final class Sequences {
    private static final int SUMMED_RUN = 256;
    private static final int SORTED_RUN = 512;
    private static final short[] TAPS = {
        -120, -310, -240, 620, 2400, 4700, 6700, 7500, 6700, 4700, 2400, 620, -240, -310, -120
    };

    private Sequences() {}

    /** The sum of each run. In floats, a serial sum would be less accurate than the kernel's tree. */
    public static void reduceShared(float[] in, float[] sums, int n) {
        Parallel.each(sums.length, run -> {
            double sum = 0;
            for (int i = run * SUMMED_RUN, end = Math.min(n, i + SUMMED_RUN); i < end; i++) {
                sum += in[i];
            }
            sums[run] = (float) sum;
        });
    }

    /** Running totals within each run. */
    public static void scan(int[] in, int[] out, int[] sums, int n) {
        Parallel.each(sums.length, run -> {
            int sum = 0;
            for (int i = run * SUMMED_RUN, end = Math.min(n, i + SUMMED_RUN); i < end; i++) {
                sum += in[i];
                out[i] = sum;
            }
            sums[run] = sum;
        });
    }

    /** Sorts each run, with the JDK's sort where the kernel has a network. */
    public static void bitonicSort(float[] in, float[] out) {
        Parallel.each(in.length / SORTED_RUN, run -> {
            int from = run * SORTED_RUN;
            System.arraycopy(in, from, out, from, SORTED_RUN);
            Arrays.sort(out, from, from + SORTED_RUN);
        });
    }

    /** The first place of each key. */
    public static void binarySearch(int[] sorted, int size, int[] keys, int[] places, int n) {
        Parallel.each(n, i -> {
            int low = 0;
            int high = size;
            while (low < high) {
                int middle = (low + high) >>> 1;
                if (sorted[middle] < keys[i]) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            places[i] = low;
        });
    }

    /** An indexed, scaled copy. */
    public static void gatherScatter(
            double[] table, long[] sources, long[] targets, double[] out, double factor, long n) {
        Parallel.ranges((int) n, (from, to) -> {
            for (int i = from; i < to; i++) {
                out[(int) targets[i]] = factor * table[(int) sources[i]];
            }
        });
    }

    /** A low-pass filter. */
    public static void firFilter(short[] in, short[] out, int n) {
        Parallel.ranges(n, (from, to) -> {
            for (int i = from; i < to; i++) {
                int sum = 1 << 14;
                for (int t = 0; t < TAPS.length; t++) {
                    sum += TAPS[t] * in[i + t];
                }
                out[i] = (short) Math.max(Short.MIN_VALUE, Math.min(Short.MAX_VALUE, sum >> 15));
            }
        });
    }

    /** The lengths of Collatz sequences. */
    public static void collatz(int[] steps, int n) {
        Parallel.each(n, i -> {
            int count = 0;
            for (long value = i + 1; value != 1; count++) {
                value = (value & 1) == 0 ? value >>> 1 : 3 * value + 1;
            }
            steps[i] = count;
        });
    }

    /** Two digests of each key. */
    public static void hash(int[] keys, int[] digests32, long[] digests64, int n, int rounds) {
        Parallel.each(n, i -> {
            int narrow = keys[i];
            long wide = (long) i << 32 | Integer.toUnsignedLong(narrow);
            for (int round = 0; round < rounds; round++) {
                narrow += round;
                narrow = Integer.rotateLeft((narrow ^ narrow >>> 15) * 0x9d2c5a6b, 13) * 5 + 0x3c6ef372;
                wide += Integer.toUnsignedLong(narrow);
                wide = (wide ^ wide >>> 31) * 0xd1b54a32d192ed03L;
                wide ^= wide >>> 29;
            }
            digests32[i] = narrow;
            digests64[i] = wide;
        });
    }
}
