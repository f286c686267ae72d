package dev.sunda;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.util.Optional;

/**
 * A {@code MemorySegment} in terms that Java 17 has, which Sunda is compiled for.
 *
 * @param memory an {@link ArraySlice}, an empty direct buffer at the segment's start, or null for a null pointer
 * @param bytes the segment's size, which a buffer could not always have
 * @param problem why it cannot be an argument, or null
 */
record SegmentArgument(Object memory, long bytes, String problem) {
    private static final String TYPE = "java.lang.foreign.MemorySegment";

    /** The most that the CPU's addresses have room for. */
    private static final long MAX_BYTES = 1L << 39;

    static boolean isSegment(Object object) {
        return Segments.CAN_HOLD && Methods.SEGMENTS.isInstance(object);
    }

    static boolean isSegmentType(Class<?> type) {
        return type.getName().equals(TYPE);
    }

    static SegmentArgument of(Object segment) {
        long bytes = (Long) call(Methods.BYTE_SIZE, segment);
        long address = (Long) call(Methods.ADDRESS, segment);
        if (!(Boolean) call(Methods.IS_NATIVE, segment)) {
            return onHeap(((Optional<?>) call(Methods.HEAP_BASE, segment)).orElse(null), address, bytes);
        }
        if (bytes > MAX_BYTES) {
            return refused("is given a MemorySegment of over 512 GB; pass a slice of it");
        }
        if (address == 0 && bytes == 0) {
            return new SegmentArgument(null, 0, null);
        }
        Buffer start = (Buffer) call(Methods.AS_BYTE_BUFFER, call(Methods.AS_SLICE, segment, 0L, 0L));
        return new SegmentArgument(start, bytes, null);
    }

    private static SegmentArgument onHeap(Object array, long offset, long bytes) {
        if (array == null) {
            return refused("is given a read-only heap MemorySegment, which hides its array; pass the array");
        }
        int size = Primitives.bytes(Primitives.ofArray(array));
        if (offset % size != 0 || bytes % size != 0) {
            return refused("is given a heap MemorySegment that cuts through an element of its array");
        }
        return new SegmentArgument(ArraySlice.of(array, (int) (offset / size), (int) (bytes / size)), bytes, null);
    }

    private static SegmentArgument refused(String problem) {
        return new SegmentArgument(null, 0, problem);
    }

    private static Object call(Method method, Object segment, Object... args) {
        try {
            return method.invoke(segment, args);
        } catch (InvocationTargetException e) {
            throw Segments.unchecked(e.getCause());
        } catch (IllegalAccessException e) {
            throw new LinkageError("could not call " + method, e);
        }
    }

    private static final class Methods {
        static final Class<?> SEGMENTS = Class.forName(Object.class.getModule(), TYPE);
        static final Method BYTE_SIZE = find("byteSize");
        static final Method ADDRESS = find("address");
        static final Method IS_NATIVE = find("isNative");
        static final Method HEAP_BASE = find("heapBase");
        static final Method AS_SLICE = find("asSlice", long.class, long.class);
        static final Method AS_BYTE_BUFFER = find("asByteBuffer");

        private static Method find(String name, Class<?>... parameters) {
            try {
                return SEGMENTS.getMethod(name, parameters);
            } catch (NoSuchMethodException e) {
                throw new LinkageError("could not link to java.lang.foreign", e);
            }
        }
    }
}
