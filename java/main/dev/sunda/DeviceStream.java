package dev.sunda;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;

/**
 * Runs work on a device in the order that it is given, while the caller goes on. Different streams, and the calls that
 * wait, are in no order with each other.
 *
 * <p>Once a piece of work fails or is cancelled, all that follows it fails with the same exception.
 */
public final class DeviceStream implements AutoCloseable {
    private final long handle;
    private final Cleaner.Cleanable cleanable;
    private final WorkQueue queue = new WorkQueue();

    DeviceStream(long handle) {
        this.handle = handle;
        cleanable = Device.CLEANER.register(this, () -> Native.closeStream(handle));
    }

    /**
     * Checks a launch as {@link Kernel#launch(Grid, Object...)} does, and queues it. Arrays and direct buffers are read
     * and written when its turn comes. Completing or cancelling the future cancels the launch.
     *
     * @return the launch's result
     */
    public CompletableFuture<Object> launch(Kernel kernel, Grid grid, Object... args) {
        Launch launch = new Launch(kernel.handle(), grid, args, Work.NO_TIMEOUT);
        try {
            return submit(launch, () -> launch.submit(handle));
        } finally {
            Reference.reachabilityFence(kernel);
            Reference.reachabilityFence(args);
        }
    }

    /** Queues a replay of a sequence. */
    public CompletableFuture<Void> replay(Sequence sequence) {
        return submit(new Work.Task(Work.NO_TIMEOUT), () -> sequence.begin(handle));
    }

    /** Marks the moment at which all the work given so far has finished. */
    public DeviceEvent mark() {
        return new DeviceEvent(this, Native.openEvent(handle));
    }

    <T> CompletableFuture<T> submit(Work work, LongSupplier begin) {
        try {
            return queue.add(work, begin);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Refuses more work, and does not wait. What has been given still runs. */
    @Override
    public void close() {
        cleanable.clean();
    }
}
