package dev.sunda;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongSupplier;

/**
 * Finishes a stream's work in order, on daemon threads. A future's callbacks may wait for later work, so a thread calls
 * for a relief before it runs them, and goes on itself if it is back first.
 */
final class WorkQueue {
    private static final Executor THREADS = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(work, "sunda-stream");
        thread.setDaemon(true);
        return thread;
    });

    /** Keeps the native order the same as this one. A full device holds it for long, so it is not the monitor. */
    private final Object adding = new Object();

    private Future<?> lastResult = CompletableFuture.completedFuture(null);

    private final Queue<Entry<?>> entries = new ArrayDeque<>();
    private boolean isWorking;
    private boolean isReliefComing;
    private volatile Throwable failure;

    private record Entry<T>(Work work, long rest, CompletableFuture<T> result, Future<?> previousResult) {}

    /** {@code begin} checks the work and gives the handle to all of it. */
    <T> CompletableFuture<T> add(Work work, LongSupplier begin) {
        CompletableFuture<T> result = new CompletableFuture<>();
        work.future = result;
        synchronized (adding) {
            if (failure != null) {
                return CompletableFuture.failedFuture(failure);
            }
            Entry<T> entry = new Entry<>(work, begin.getAsLong(), result, lastResult);
            lastResult = result;
            synchronized (this) {
                entries.add(entry);
                callRelief();
            }
        }
        return result;
    }

    private void callRelief() {
        if (!isWorking && !isReliefComing && !entries.isEmpty()) {
            THREADS.execute(this::drain);
            isReliefComing = true;
        }
    }

    private void drain() {
        synchronized (this) {
            isReliefComing = false;
        }
        for (Entry<?> entry = take(); entry != null; entry = take()) {
            finish(entry);
        }
    }

    private synchronized Entry<?> take() {
        Entry<?> entry = isWorking ? null : entries.poll();
        isWorking |= entry != null;
        return entry;
    }

    @SuppressWarnings("unchecked") // Only a launch gives anything but null, and its T is Object.
    private <T> void finish(Entry<T> entry) {
        // A callback may have left this set.
        Thread.interrupted();
        Object value = null;
        try {
            value = failure == null ? entry.work.finish(entry.rest) : null;
        } catch (Throwable thrown) {
            failure = thrown;
        }
        Throwable outcome = failure;
        if (outcome != null) {
            entry.work.cancel(entry.rest);
        }
        synchronized (this) {
            isWorking = false;
            callRelief();
        }
        // Futures complete in order. The thread before is at this very point, and needs no callback to get past it.
        while (!entry.previousResult.isDone()) {
            Thread.yield();
        }
        if (outcome == null) {
            entry.result.complete((T) value);
        } else {
            entry.result.completeExceptionally(outcome);
        }
    }
}
