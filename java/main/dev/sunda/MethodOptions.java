package dev.sunda;

import java.util.Objects;

/** What a compiler knows of a method's kernel, beyond its code. Immutable. */
public final class MethodOptions {
    /** No handler, no references in saved frames, 4 TLABs and 64 bytes for each work-item. */
    public static final MethodOptions DEFAULT = new MethodOptions(null, OopMap.DEFAULT, 4, 64);

    private static final int MAX_TLABS = 4096;

    final DeoptimizationHandler handler;
    final OopMap oopMap;
    final int tlabs;
    final int allocBytesPerWorkitem;

    private MethodOptions(DeoptimizationHandler handler, OopMap oopMap, int tlabs, int allocBytesPerWorkitem) {
        this.handler = handler;
        this.oopMap = oopMap;
        this.tlabs = tlabs;
        this.allocBytesPerWorkitem = allocBytesPerWorkitem;
    }

    /** Gives each saved frame to a handler. Without one, a launch throws for the lowest work-item that failed. */
    public MethodOptions withHandler(DeoptimizationHandler finisher) {
        return new MethodOptions(Objects.requireNonNull(finisher, "handler"), oopMap, tlabs, allocBytesPerWorkitem);
    }

    /**
     * Gives the size of the kernel's frames, and the references in them.
     *
     * @param words {@code s | d << 8 | stack << 16}; the length of an entry; and for each site an entry, which is its
     *     deopt id and then a bit for each {@code $d} register and stack slot
     */
    public MethodOptions withOopMap(int... words) {
        return new MethodOptions(handler, new OopMap(words.clone()), tlabs, allocBytesPerWorkitem);
    }

    /** Sizes the memory that work-items allocate from. The bytes are an average, and 0 makes every allocation fail. */
    public MethodOptions withAllocation(int tlabCount, int bytesPerWorkitem) {
        if (tlabCount < 1 || tlabCount > MAX_TLABS) {
            throw new IllegalArgumentException("a kernel has 1 to " + MAX_TLABS + " TLABs, not " + tlabCount);
        }
        Grid.requireSize(bytesPerWorkitem, "bytesPerWorkitem");
        return new MethodOptions(handler, oopMap, tlabCount, bytesPerWorkitem);
    }
}
