package dev.sunda;

import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalInt;

/** A thread of a kernel made a bad access, trapped or failed an assertion. The access did not happen. */
public final class KernelFaultException extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private static final int AXES = 3;

    private final String kernel;
    private final int line;
    private final String sourceLine;
    private final String origin;
    private final int[] blockAndThread;
    private final int parameter;
    private final long offset;
    private final int size;

    KernelFaultException(
            String message,
            String kernel,
            int line,
            String sourceLine,
            String origin,
            int[] blockAndThread,
            int parameter,
            long offset,
            int size) {
        super(message);
        this.kernel = kernel;
        this.line = line;
        this.sourceLine = sourceLine;
        this.origin = origin;
        this.blockAndThread = blockAndThread.clone();
        this.parameter = parameter;
        this.offset = offset;
        this.size = size;
    }

    /** The kernel's name. */
    public String kernel() {
        return kernel;
    }

    /** The line of the program, counted from 1. */
    public int line() {
        return line;
    }

    /** The text of that line. */
    public String sourceLine() {
        return sourceLine;
    }

    /** What the line was compiled from, such as {@code saxpy.cu:7}, if the program has line information. */
    public Optional<String> origin() {
        return Optional.ofNullable(origin);
    }

    /** The x, y and z of the block. */
    public int[] block() {
        return Arrays.copyOf(blockAndThread, AXES);
    }

    /** The x, y and z of the thread within its block. */
    public int[] thread() {
        return Arrays.copyOfRange(blockAndThread, AXES, 2 * AXES);
    }

    /** The index of the parameter that the pointer came from, if it came from one. */
    public OptionalInt parameter() {
        return parameter < 0 ? OptionalInt.empty() : OptionalInt.of(parameter);
    }

    /** In bytes from the start of the memory that was missed, or the address if it belongs to none. */
    public long offset() {
        return offset;
    }

    /** The bytes of the access, or 0 if the fault was not an access. */
    public int size() {
        return size;
    }
}
