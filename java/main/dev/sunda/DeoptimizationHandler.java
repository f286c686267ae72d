package dev.sunda;

/** Finishes on the host the work-items that left their kernel. */
@FunctionalInterface
public interface DeoptimizationHandler {
    /**
     * Goes on from where the frame was saved. It is called on the launching thread, in the order of the work-items,
     * once all of the kernel's stores are in the heap. If it throws, the other frames are still handled, and the launch
     * then throws the lowest work-item's exception.
     */
    void finish(DeoptimizedFrame frame);
}
