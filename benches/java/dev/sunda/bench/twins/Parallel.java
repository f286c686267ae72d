package dev.sunda.bench.twins;

import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** The two ways in which the twins divide their work. */
final class Parallel {
    private static final int RANGES = 8 * Runtime.getRuntime().availableProcessors();

    interface RangeConsumer {
        void accept(int from, int to);
    }

    private Parallel() {}

    static void each(int count, IntConsumer action) {
        IntStream.range(0, count).parallel().forEach(action);
    }

    /** For elements that are too cheap for a call each. */
    static void ranges(int count, RangeConsumer action) {
        each(
                RANGES,
                range -> action.accept((int) ((long) count * range / RANGES), (int) (count * (range + 1L) / RANGES)));
    }
}
