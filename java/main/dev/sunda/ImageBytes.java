package dev.sunda;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Primitives and their arrays, as they lie in an image. */
final class ImageBytes {
    private ImageBytes() {}

    static ByteBuffer wrap(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    static long get(ByteBuffer image, int at, char type) {
        return switch (Primitives.bytes(type)) {
            case Byte.BYTES -> image.get(at);
            case Short.BYTES -> image.getShort(at);
            case Integer.BYTES -> image.getInt(at);
            default -> image.getLong(at);
        };
    }

    static void put(ByteBuffer image, int at, char type, long bits) {
        switch (Primitives.bytes(type)) {
            case Byte.BYTES -> image.put(at, (byte) bits);
            case Short.BYTES -> image.putShort(at, (short) bits);
            case Integer.BYTES -> image.putInt(at, (int) bits);
            default -> image.putLong(at, bits);
        }
    }

    static void putElements(ByteBuffer image, int at, Object array, char type) {
        int length = Array.getLength(array);
        ByteBuffer place = image.slice(at, length * Primitives.bytes(type)).order(image.order());
        switch (type) {
            case 'B' -> place.put((byte[]) array);
            case 'C' -> place.asCharBuffer().put((char[]) array);
            case 'S' -> place.asShortBuffer().put((short[]) array);
            case 'I' -> place.asIntBuffer().put((int[]) array);
            case 'J' -> place.asLongBuffer().put((long[]) array);
            case 'F' -> place.asFloatBuffer().put((float[]) array);
            case 'D' -> place.asDoubleBuffer().put((double[]) array);
            default -> {
                for (boolean flag : (boolean[]) array) {
                    place.put((byte) (flag ? 1 : 0));
                }
            }
        }
    }

    /** Copies {@code count} elements from index {@code first} on. Element 0 is at {@code at}. */
    static void getElements(ByteBuffer image, int at, Object array, char type, int first, int count) {
        int size = Primitives.bytes(type);
        ByteBuffer place = image.slice(at + first * size, count * size).order(image.order());
        switch (type) {
            case 'B' -> place.get((byte[]) array, first, count);
            case 'C' -> place.asCharBuffer().get((char[]) array, first, count);
            case 'S' -> place.asShortBuffer().get((short[]) array, first, count);
            case 'I' -> place.asIntBuffer().get((int[]) array, first, count);
            case 'J' -> place.asLongBuffer().get((long[]) array, first, count);
            case 'F' -> place.asFloatBuffer().get((float[]) array, first, count);
            case 'D' -> place.asDoubleBuffer().get((double[]) array, first, count);
            default -> {
                for (int i = 0; i < count; i++) {
                    ((boolean[]) array)[first + i] = place.get(i) != 0;
                }
            }
        }
    }
}
