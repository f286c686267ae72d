package dev.sunda;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.LongSupplier;

/**
 * Runs work on a device in the order that it is given, while the caller goes on. Different streams, and the calls that
 * wait, are in no order with each other.
 *
 * <p>Once a piece of work fails or is cancelled, all that follows it fails with the same exception.
 */
public final class DeviceStream implements AutoCloseable {
    /** Each piece of work gets a thread when its turn comes, so that a future's callbacks hold up nothing. */
    private static final Executor THREADS = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(work, "sunda-stream");
        thread.setDaemon(true);
        return thread;
    });

    private final long handle;
    private final Cleaner.Cleanable cleanable;
    private final Object lock = new Object();

    /** Gives the stream's failure or null, once the last work has ended. */
    private CompletableFuture<Throwable> end = CompletableFuture.completedFuture(null);

    private CompletableFuture<?> lastResult = end;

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

    /** {@code begin} checks the work and gives the handle to all of it. */
    <T> CompletableFuture<T> submit(Work work, LongSupplier begin) {
        synchronized (lock) {
            Throwable failure = end.getNow(null);
            if (failure != null) {
                return CompletableFuture.failedFuture(failure);
            }
            Queued<T> queued = new Queued<>(work, begin.getAsLong(), lastResult);
            end.thenAcceptAsync(queued::takeTurn, THREADS);
            end = queued.end;
            lastResult = queued.result;
            Reference.reachabilityFence(this);
            return queued.result;
        }
    }

    /** Refuses more work, and does not wait. What has been given still runs. */
    @Override
    public void close() {
        cleanable.clean();
    }

    private static final class Queued<T> {
        final CompletableFuture<T> result = new CompletableFuture<>();
        final CompletableFuture<Throwable> end = new CompletableFuture<>();

        private final Work work;
        private final long rest;
        private final CompletableFuture<?> previousResult;

        Queued(Work work, long rest, CompletableFuture<?> previousResult) {
            this.work = work;
            this.rest = rest;
            this.previousResult = previousResult;
            work.future = result;
        }

        @SuppressWarnings("unchecked") // Only a launch gives anything but null, and its T is Object.
        void takeTurn(Throwable earlierFailure) {
            Throwable failure = earlierFailure;
            T value = null;
            try {
                value = failure == null ? (T) work.finish(rest) : null;
            } catch (Throwable thrown) {
                failure = thrown;
            }
            if (failure != null) {
                work.cancel(rest);
            }
            end.complete(failure);
            // The thread before is at this very point, and waits for no callback to get past it.
            while (!previousResult.isDone()) {
                Thread.yield();
            }
            if (failure == null) {
                result.complete(value);
            } else {
                result.completeExceptionally(failure);
            }
        }
    }
}
