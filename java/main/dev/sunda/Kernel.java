package dev.sunda;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;

/** A compiled kernel. It lives until its {@link Program} is closed. */
public final class Kernel {
    static final long ONLY_A_METHOD = 0;

    private final Program program;
    private final String name;

    /** Of the kernel in the native convention, or {@link #ONLY_A_METHOD}. */
    private final long handle;

    /** Null unless it is a compiled Java method. */
    private final MethodKernel method;

    /** Null for the default. */
    private final MethodOptions options;

    Kernel(Program program, String name, long handle, MethodKernel method, MethodOptions options) {
        this.program = program;
        this.name = name;
        this.handle = handle;
        this.method = method;
        this.options = options;
    }

    long handle() {
        if (handle == ONLY_A_METHOD) {
            throw new IllegalArgumentException(
                    "kernel `" + name + "` is a Java method, which can only be launched directly");
        }
        return handle;
    }

    /**
     * The same compiled Java method with other options. The two share their code and statistics.
     *
     * @throws IllegalStateException if the kernel is not a method
     */
    public Kernel with(MethodOptions chosen) {
        return new Kernel(program, name, handle, method(), Objects.requireNonNull(chosen, "options"));
    }

    /**
     * What a compiled Java method has done so far.
     *
     * @throws IllegalStateException if the kernel is not a method
     */
    public KernelStatistics statistics() {
        try {
            return method().statistics();
        } finally {
            Reference.reachabilityFence(program);
        }
    }

    private MethodKernel method() {
        if (method == null) {
            throw new IllegalStateException("kernel `" + name + "` is not a compiled Java method");
        }
        return method;
    }

    /** The name by which it was asked for. */
    public String name() {
        return name;
    }

    /** The parameters that a launch gives arguments for, in order. */
    public List<KernelParameter> parameters() {
        try {
            return KernelParameter.listOf(Native.parameters(handle()));
        } finally {
            Reference.reachabilityFence(program);
        }
    }

    /**
     * Runs the kernel and waits for it. A primitive array, an {@link ArraySlice}, a direct buffer, a
     * {@code MemorySegment} or a {@link DeviceBuffer} is a pointer to its first element. A launch that throws may have
     * written part of its output. A compiled Java method takes its own arguments instead, gives its own result, and
     * throws what its lowest failing work-item does.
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

    /**
     * The places where this kernel gets little from the CPU's vectors: at most 100, those in the deepest loops first.
     * It runs nothing.
     *
     * @param block the one to three sizes of the block to suppose, or none for a usual one
     */
    public List<Slowdown> slowdowns(int... block) {
        try {
            return Inspector.slowdowns(handle(), block);
        } finally {
            Reference.reachabilityFence(program);
        }
    }

    private Object run(Grid grid, Object[] args, long timeoutNanos) {
        try {
            if (method != null && (handle == ONLY_A_METHOD || method.matches(args))) {
                return new MethodLaunch(method, options, timeoutNanos).run(grid, args);
            }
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
