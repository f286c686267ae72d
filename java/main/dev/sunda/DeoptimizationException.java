package dev.sunda;

/** A work-item left its kernel for a reason that matches no exception of Java's, and no handler finished it. */
public final class DeoptimizationException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final DeoptimizationReason reason;
    private final int workItem;

    DeoptimizationException(String message, DeoptimizationReason reason, int workItem) {
        super(message);
        this.reason = reason;
        this.workItem = workItem;
    }

    /** Why it left. */
    public DeoptimizationReason reason() {
        return reason;
    }

    /** The lowest work-item that failed. */
    public int workItem() {
        return workItem;
    }
}
