package dev.sunda;

import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Consumer;

/** The state that a work-item saved when it left its kernel. Its references are ordinary Java objects. */
public final class DeoptimizedFrame {
    private final String kernel;
    private final ByteBuffer slots;
    private final int at;
    private final OopMap map;
    private final int[] references;
    private final int sCount;
    private final int dCount;
    private final int stackCount;
    private final Consumer<Object> result;

    /** The {@code $d} registers, then the stack. */
    private final Object[] objects;

    DeoptimizedFrame(String kernel, ByteBuffer slots, int at, OopMap map, ImageReader heap, Consumer<Object> result) {
        this.kernel = kernel;
        this.slots = slots;
        this.at = at;
        this.map = map;
        this.result = result;
        sCount = Byte.toUnsignedInt(slots.get(at + MethodAbi.FRAME_S_COUNT));
        dCount = Byte.toUnsignedInt(slots.get(at + MethodAbi.FRAME_D_COUNT));
        stackCount = slots.getChar(at + MethodAbi.FRAME_STACK_COUNT);
        boolean fits = OopMap.wordsOffset(sCount) <= OopMap.wordsOffset(map.sCount)
                && dCount <= map.dCount
                && stackCount <= map.stackCount;
        if (!fits || !map.knows(deoptId())) {
            throw new IllegalStateException("the oop map of kernel `" + kernel + "` does not describe " + this);
        }
        references = map.entry(deoptId());
        objects = references == null ? null : new Object[dCount + stackCount];
        for (int word = 0; word < dCount + stackCount; word++) {
            if (isReference(word)) {
                objects[word] = heap.resolve(bits(word));
            }
        }
    }

    /** The id of the work-item. */
    public int workItem() {
        return slots.getInt(at + MethodAbi.SLOT_WORK_ITEM);
    }

    /** Why it left. */
    public DeoptimizationReason reason() {
        return DeoptimizationReason.of(actionAndReason());
    }

    /** The word that {@link #reason} comes from, which also has an action and a debug id. */
    public int actionAndReason() {
        return slots.getInt(at + MethodAbi.SLOT_ACTION_AND_REASON);
    }

    /** The compiler's name for the site. */
    public int deoptId() {
        return slots.getInt(at + MethodAbi.FRAME_DEOPT_ID);
    }

    /** An {@code $s} register. */
    public int getInt(int s) {
        return slots.getInt(at + MethodAbi.FRAME_REGISTERS + Integer.BYTES * Objects.checkIndex(s, sCount));
    }

    /** An {@code $s} register. */
    public float getFloat(int s) {
        return Float.intBitsToFloat(getInt(s));
    }

    /** A {@code $d} register. */
    public long getLong(int d) {
        return primitive(Objects.checkIndex(d, dCount));
    }

    /** A {@code $d} register. */
    public double getDouble(int d) {
        return Double.longBitsToDouble(getLong(d));
    }

    /** A {@code $d} register that the oop map marks. */
    public Object getObject(int d) {
        return object(Objects.checkIndex(d, dCount));
    }

    /** The bits of a stack slot. */
    public long getStackBits(int slot) {
        return primitive(dCount + Objects.checkIndex(slot, stackCount));
    }

    /** A stack slot that the oop map marks. */
    public Object getStackObject(int slot) {
        return object(dCount + Objects.checkIndex(slot, stackCount));
    }

    /** Makes this what the launch returns, if the method has a result. */
    public void setResult(Object value) {
        result.accept(value);
    }

    /** What the launch would have thrown without a handler. */
    public RuntimeException toException() {
        return reason().exception(kernel, workItem());
    }

    @Override
    public String toString() {
        return "the frame of work-item " + workItem() + " at deopt id " + deoptId() + " (" + reason() + ", " + sCount
                + " $s, " + dCount + " $d, " + stackCount + " on the stack)";
    }

    private boolean isReference(int word) {
        return OopMap.isReference(references, word < dCount ? word : word - dCount + map.dCount);
    }

    private long bits(int word) {
        return slots.getLong(at + OopMap.wordsOffset(sCount) + Long.BYTES * word);
    }

    private long primitive(int word) {
        if (isReference(word)) {
            throw new IllegalArgumentException("the oop map marks that word as a reference in " + this);
        }
        return bits(word);
    }

    private Object object(int word) {
        if (!isReference(word)) {
            throw new IllegalArgumentException("the oop map does not mark that word as a reference in " + this);
        }
        return objects[word];
    }
}
