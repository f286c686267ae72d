package dev.sunda;

import java.lang.reflect.Array;

/**
 * Part of a primitive array, with no copy. As an argument, it is a pointer to the element at {@code offset}, and the
 * kernel can reach only {@code length} elements.
 *
 * @param <A> the array's type, such as {@code float[]}
 * @param array the whole array
 * @param offset the index of the first element
 * @param length the number of elements
 */
public record ArraySlice<A>(A array, int offset, int length) {
    /** Checks that the array is of primitives and that the part lies in it. */
    public ArraySlice {
        DeviceBuffer.elementOf(array);
        if (offset < 0 || length < 0 || length > Array.getLength(array) - offset) {
            throw new IllegalArgumentException(
                    length + " elements at offset " + offset + " do not fit an array of " + Array.getLength(array));
        }
    }

    /**
     * The {@code length} elements from {@code offset}.
     *
     * @throws IllegalArgumentException if the array is not of primitives, or the part does not lie in it
     */
    public static <A> ArraySlice<A> of(A array, int offset, int length) {
        return new ArraySlice<>(array, offset, length);
    }

    boolean overlaps(ArraySlice<?> other) {
        return other != null
                && other.array == array
                && Math.max(offset, other.offset) < Math.min(offset + length, other.offset + other.length);
    }

    // A record's own methods take tens of milliseconds to link, which the first launch would wait for.
    @Override
    public boolean equals(Object object) {
        return object instanceof ArraySlice<?> other
                && other.array == array
                && other.offset == offset
                && other.length == length;
    }

    @Override
    public int hashCode() {
        return (array.hashCode() * 31 + offset) * 31 + length;
    }
}
