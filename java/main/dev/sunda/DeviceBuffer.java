package dev.sunda;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.reflect.Array;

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

    /** Fills a primitive array of the buffer's size and, if it was uploaded from one, of that type. */
    public void copyTo(Object array) {
        copy(array, false);
    }

    /** Fills the buffer from an array such as {@link #copyTo} takes. */
    public void copyFrom(Object array) {
        copy(array, true);
    }

    private void copy(Object array, boolean toDevice) {
        Native.copy(handle, array, elementOf(array), Array.getLength(array), toDevice);
        Reference.reachabilityFence(this);
    }

    static char elementOf(Object array) {
        char element = Primitives.ofArray(array);
        if (element == Primitives.NONE) {
            String found = array == null ? "null" : array.getClass().getTypeName();
            throw new IllegalArgumentException("array must be an array of primitives, not " + found);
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
