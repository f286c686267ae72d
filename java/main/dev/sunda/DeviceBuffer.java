package dev.sunda;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Memory that stays on a device between launches. As an argument, it is a pointer to its first byte. */
public final class DeviceBuffer implements AutoCloseable {
    private final long handle;
    private final Cleaner.Cleanable cleanable;

    DeviceBuffer(long handle) {
        this.handle = handle;
        cleanable = Device.CLEANER.register(this, new Closer(handle));
    }

    long handle() {
        return handle;
    }

    /** The size. */
    public long bytes() {
        try {
            return Native.bufferBytes(handle);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * What a kernel sees as the pointer to the first byte, to be stored in a struct or passed with an offset added. It
     * is not a host address, and does not keep the buffer from being collected.
     */
    public long address() {
        try {
            return Native.bufferAddress(handle);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** A part of the same memory, in bytes. The memory lives until both the whole and every slice are closed. */
    public DeviceBuffer slice(long offset, long bytes) {
        Grid.requireSize(offset, "offset");
        Grid.requireSize(bytes, "bytes");
        try {
            return new DeviceBuffer(Native.openSlice(handle, offset, bytes));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Repeats a primitive value, which is widened to the buffer's type if that was uploaded from an array. */
    public void fill(Object value) {
        char type = Primitives.ofBox(value);
        if (type == Primitives.NONE) {
            throw new IllegalArgumentException("value must be a primitive, not " + typeOf(value));
        }
        Native.fill(handle, type, Primitives.unbox(type, value));
        Reference.reachabilityFence(this);
    }

    /**
     * Fills a primitive array, or a buffer of any device, that has this buffer's size and, if it was uploaded from an
     * array, that type. Buffers may overlap.
     */
    public void copyTo(Object target) {
        copyWhole(target, false);
    }

    /** Fills the buffer from an array or a buffer such as {@link #copyTo(Object)} takes. */
    public void copyFrom(Object source) {
        copyWhole(source, true);
    }

    /** Copies from {@code offset} bytes into the buffer to {@code length} elements of an array, from {@code index}. */
    public void copyTo(long offset, Object array, int index, int length) {
        copy(offset, array, index, length, false);
    }

    /** The reverse of {@link #copyTo(long, Object, int, int)}. */
    public void copyFrom(long offset, Object array, int index, int length) {
        copy(offset, array, index, length, true);
    }

    private void copyWhole(Object other, boolean inward) {
        if (other instanceof DeviceBuffer buffer) {
            Native.copyBuffer(inward ? buffer.handle : handle, inward ? handle : buffer.handle);
            Reference.reachabilityFence(buffer);
            Reference.reachabilityFence(this);
        } else {
            Native.checkWholeCopy(handle, elementOf(other), Array.getLength(other));
            copy(0, other, 0, Array.getLength(other), inward);
        }
    }

    private void copy(long offset, Object array, int index, int length, boolean inward) {
        char element = elementOf(array);
        Grid.requireSize(offset, "offset");
        if (index < 0 || length < 0 || length > Array.getLength(array) - index) {
            throw new IllegalArgumentException(
                    length + " elements at index " + index + " do not fit an array of " + Array.getLength(array));
        }
        Flight.catchUp();
        Native.copy(handle, offset, array, element, index, length, inward);
        Flight.catchUp();
        Reference.reachabilityFence(this);
    }

    /**
     * The memory of a buffer from {@link Device#allocateMapped}, in native byte order. The view keeps the memory alive
     * until it is collected, even if the buffer is closed.
     *
     * @throws IllegalStateException if the buffer is not mapped, or has 2 GB or more
     */
    public ByteBuffer asByteBuffer() {
        DeviceBuffer keeper = slice(0, bytes());
        try {
            ByteBuffer view = Native.view(keeper.handle);
            Device.CLEANER.register(view, keeper::close);
            return view.order(ByteOrder.nativeOrder());
        } catch (RuntimeException e) {
            keeper.close();
            throw e;
        }
    }

    private static String typeOf(Object object) {
        return object == null ? "null" : object.getClass().getTypeName();
    }

    static char elementOf(Object array) {
        char element = Primitives.ofArray(array);
        if (element == Primitives.NONE) {
            throw new IllegalArgumentException("array must be an array of primitives, not " + typeOf(array));
        }
        return element;
    }

    /** Frees the memory, as soon as the launches that it is an argument of have ended. */
    @Override
    public void close() {
        cleanable.clean();
    }

    private record Closer(long handle) implements Runnable {
        @Override
        public void run() {
            Native.closeBuffer(handle);
        }
    }
}
