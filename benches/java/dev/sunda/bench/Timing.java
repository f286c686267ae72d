package dev.sunda.bench;

import java.time.Duration;
import java.util.stream.LongStream;

/** Times an action as opencl.py does. */
final class Timing {
    private static final Duration JIT_WARM_UP = Duration.ofMillis(400);
    private static final Duration WARM_UP = Duration.ofMillis(100);
    private static final Duration SAMPLE = Duration.ofMillis(250);
    private static final int SAMPLE_RUNS = 5;

    private Timing() {}

    /** Gives the JVM time to compile the action. */
    static void warmUpJit(Runnable action) {
        sample(action, 1, JIT_WARM_UP);
    }

    static double medianSeconds(Runnable action) {
        sample(action, 1, WARM_UP);
        long[] nanos = sample(action, SAMPLE_RUNS, SAMPLE).sorted().toArray();
        return nanos[nanos.length / 2] / 1e9;
    }

    static double secondsSince(long nanoTime) {
        return (System.nanoTime() - nanoTime) / 1e9;
    }

    private static LongStream sample(Runnable action, int leastRuns, Duration leastTime) {
        LongStream.Builder nanos = LongStream.builder();
        long end = System.nanoTime() + leastTime.toNanos();
        for (int run = 0; run < leastRuns || System.nanoTime() < end; run++) {
            long start = System.nanoTime();
            action.run();
            nanos.add(System.nanoTime() - start);
        }
        return nanos.build();
    }
}
