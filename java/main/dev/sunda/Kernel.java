package dev.sunda;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;

/** A compiled kernel. It lives until its {@link Program} is closed. */
public final class Kernel {
    private final Program program;
    private final String name;
    private final long handle;

    Kernel(Program program, String name, long handle) {
        this.program = program;
        this.name = name;
        this.handle = handle;
    }

    long handle() {
        return handle;
    }

    /** The name by which it was asked for. */
    public String name() {
        return name;
    }

    /** The parameters that a launch gives arguments for, in order. */
    public List<KernelParameter> parameters() {
        try {
            return KernelParameter.listOf(Native.parameters(handle));
        } finally {
            Reference.reachabilityFence(program);
        }
    }

    /**
     * Runs the kernel and waits for it. A primitive array, an {@link ArraySlice}, a direct buffer, a
     * {@code MemorySegment} or a {@link DeviceBuffer} is a pointer to its first element. A launch that throws may have written part of its output.
     *
     * @return the boxed result if the kernel's name had a descriptor with one, and otherwise null
     * @throws IllegalArgumentException if an argument or the grid does not suit the kernel
     * @throws IllegalStateException if the program or a buffer is closed
     * @throws KernelFaultException if a thread of the kernel faults
     * @throws CancellationException if the calling thread is interrupted, which it remains
     */
    public Object launch(Grid grid, Object... args) {
        return run(grid, args, Launch.NO_TIMEOUT);
    }

    /**
     * Like {@link #launch(Grid, Object...)}, with a deadline.
     *
     * @throws CancellationException if the kernel is still running after {@code timeout}
     */
    public Object launch(Duration timeout, Grid grid, Object... args) {
        return run(grid, args, TimeUnit.NANOSECONDS.convert(timeout));
    }

    private Object run(Grid grid, Object[] args, long timeoutNanos) {
        try {
            return Launch.run(handle, grid, args, timeoutNanos);
        } finally {
            Reference.reachabilityFence(program);
        }
    }

    @Override
    public String toString() {
        return name;
    }
}
