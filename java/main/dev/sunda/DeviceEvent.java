package dev.sunda;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** A moment in a {@link DeviceStream}, by the device's own clock. */
public final class DeviceEvent {
    private final long handle;
    private final CompletableFuture<Void> reached;

    DeviceEvent(DeviceStream stream, long handle) {
        this.handle = handle;
        Device.CLEANER.register(this, () -> Native.closeEvent(handle));
        reached = stream.submit(new Work.Task(Work.NO_TIMEOUT), () -> Native.submitEvent(handle));
    }

    /** Completes when the work before the event has finished, and fails if that does. */
    public CompletableFuture<Void> reached() {
        return reached.copy();
    }

    /**
     * Waits for the work before the event, and throws what that threw.
     *
     * @throws CancellationException if the calling thread is interrupted, which it remains
     */
    public void await() {
        try {
            reached.get();
        } catch (ExecutionException e) {
            throw Segments.unchecked(e.getCause());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException("the wait for an event was interrupted");
        }
    }

    /**
     * Waits for both events, and gives the time between them.
     *
     * @throws IllegalArgumentException if {@code start} is the later, or belongs to another device
     */
    public Duration since(DeviceEvent start) {
        start.await();
        await();
        try {
            return Duration.ofNanos(Native.nanosBetween(start.handle, handle));
        } finally {
            Reference.reachabilityFence(start);
            Reference.reachabilityFence(this);
        }
    }
}
