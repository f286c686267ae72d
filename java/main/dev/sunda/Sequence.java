package dev.sunda;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Launches that were checked once, and run in order any number of times. On a GPU they are one CUDA graph. A sequence
 * keeps its kernels and buffers alive, even if they are closed.
 */
public final class Sequence implements AutoCloseable {
    private static final long NO_STREAM = 0;

    private final long handle;
    private final Cleaner.Cleanable cleanable;

    private Sequence(long handle) {
        this.handle = handle;
        cleanable = Device.CLEANER.register(this, () -> Native.closeSequence(handle));
    }

    static Sequence record(int device, Consumer<Recorder> launches) {
        long recording = Native.openRecording(device);
        try {
            launches.accept(new Recorder(recording));
            return new Sequence(Native.openSequence(recording));
        } finally {
            Native.closeRecording(recording);
        }
    }

    /** Runs the launches and waits. It throws as {@link Kernel#launch(Grid, Object...)} does. */
    public void replay() {
        replay(Work.NO_TIMEOUT);
    }

    /** Like {@link #replay()}, with a deadline. */
    public void replay(Duration timeout) {
        replay(TimeUnit.NANOSECONDS.convert(timeout));
    }

    private void replay(long timeoutNanos) {
        new Work.Task(timeoutNanos).finish(begin(NO_STREAM));
    }

    long begin(long stream) {
        try {
            return Native.replay(handle, stream);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Takes effect when the replays that are under way have ended. */
    @Override
    public void close() {
        cleanable.clean();
    }

    /** Collects the launches of a sequence, during {@link Device#record}. */
    public static final class Recorder {
        private final long handle;

        private Recorder(long handle) {
            this.handle = handle;
        }

        /**
         * Adds a launch without running it. Scalars and structs are copied now.
         *
         * @throws IllegalArgumentException if it has a result, or a pointer is given an array or a direct buffer
         */
        public Recorder launch(Kernel kernel, Grid grid, Object... args) {
            new Launch(kernel.handle(), grid, args, Work.NO_TIMEOUT).record(handle);
            Reference.reachabilityFence(kernel);
            Reference.reachabilityFence(args);
            return this;
        }
    }
}
