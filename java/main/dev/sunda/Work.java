package dev.sunda;

import java.util.concurrent.CancellationException;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;

/** Native work that runs in slices. Each slice gives a handle to the rest, or 0 when nothing is left. */
abstract class Work {
    static final long NO_TIMEOUT = Long.MAX_VALUE;

    /** Long enough that the carrier is given to another virtual thread. */
    private static final long PARK_NANOS = 50_000;

    private final long timeoutNanos;
    private final long start;

    /** In a stream, what its caller holds. Whoever completes that early cancels the work. */
    Future<?> future;

    Work(long timeoutNanos) {
        this.timeoutNanos = timeoutNanos;
        start = timeoutNanos == NO_TIMEOUT ? 0 : System.nanoTime();
    }

    abstract long resume(long rest);

    /** Harmless if the last slice threw. */
    abstract void cancel(long rest);

    /** Runs all that is left, and gives the result. */
    Object finish(long rest) {
        runSlices(rest);
        return null;
    }

    final void runSlices(long first) {
        long rest = first;
        try {
            // Thread.isVirtual came after Java 17.
            boolean virtual = "java.lang.VirtualThread"
                    .equals(Thread.currentThread().getClass().getName());
            while (rest != 0) {
                if (virtual) {
                    LockSupport.parkNanos(PARK_NANOS);
                }
                checkCancelled();
                rest = resume(rest);
            }
        } finally {
            if (rest != 0) {
                cancel(rest);
            }
        }
    }

    final void checkCancelled() {
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("the launch was interrupted");
        }
        if (timeoutNanos != NO_TIMEOUT && System.nanoTime() - start >= timeoutNanos) {
            throw new CancellationException("the launch passed its deadline of " + timeoutNanos / 1e6 + " ms");
        }
        if (future != null && future.isDone()) {
            throw new CancellationException("work in the stream was cancelled");
        }
    }

    /** Work that needs none of Java's memory. */
    static final class Task extends Work {
        Task(long timeoutNanos) {
            super(timeoutNanos);
        }

        @Override
        long resume(long rest) {
            return Native.resumeTask(rest);
        }

        @Override
        void cancel(long rest) {
            Native.cancelTask(rest);
        }
    }
}
