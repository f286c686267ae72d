package dev.sunda;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** The primitive types, by their letters in a JVM descriptor. */
final class Primitives {
    static final char NONE = 0;

    private Primitives() {}

    static int bytes(char type) {
        return switch (type) {
            case 'Z', 'B' -> 1;
            case 'C', 'S' -> 2;
            case 'I', 'F' -> 4;
            default -> 8;
        };
    }

    /** {@link #NONE} for anything but an array of primitives. */
    static char ofArray(Object array) {
        if (array instanceof float[]) return 'F';
        if (array instanceof int[]) return 'I';
        if (array instanceof double[]) return 'D';
        if (array instanceof long[]) return 'J';
        if (array instanceof byte[]) return 'B';
        if (array instanceof short[]) return 'S';
        if (array instanceof char[]) return 'C';
        return array instanceof boolean[] ? 'Z' : NONE;
    }

    /** {@link #NONE} for a view whose byte order is not the machine's. */
    static char ofBuffer(Buffer buffer) {
        if (buffer instanceof ByteBuffer) return 'B';
        if (buffer instanceof FloatBuffer view) return ifNative(view.order(), 'F');
        if (buffer instanceof IntBuffer view) return ifNative(view.order(), 'I');
        if (buffer instanceof DoubleBuffer view) return ifNative(view.order(), 'D');
        if (buffer instanceof LongBuffer view) return ifNative(view.order(), 'J');
        if (buffer instanceof ShortBuffer view) return ifNative(view.order(), 'S');
        return ifNative(((CharBuffer) buffer).order(), 'C');
    }

    private static char ifNative(ByteOrder order, char type) {
        return order == ByteOrder.nativeOrder() ? type : NONE;
    }

    /** {@link #NONE} for anything but a primitive's box. */
    static char ofBox(Object box) {
        if (box instanceof Integer) return 'I';
        if (box instanceof Float) return 'F';
        if (box instanceof Long) return 'J';
        if (box instanceof Double) return 'D';
        if (box instanceof Short) return 'S';
        if (box instanceof Byte) return 'B';
        if (box instanceof Character) return 'C';
        return box instanceof Boolean ? 'Z' : NONE;
    }

    /** An integer's value, or a float's bits. */
    static long unbox(char type, Object box) {
        return switch (type) {
            case 'Z' -> (Boolean) box ? 1 : 0;
            case 'B' -> (Byte) box;
            case 'C' -> (Character) box;
            case 'S' -> (Short) box;
            case 'I' -> (Integer) box;
            case 'J' -> (Long) box;
            case 'F' -> Integer.toUnsignedLong(Float.floatToRawIntBits((Float) box));
            default -> Double.doubleToRawLongBits((Double) box);
        };
    }

    /** Undoes {@link #unbox}. {@link #NONE} gives null. */
    static Object box(char type, long bits) {
        return switch (type) {
            case 'Z' -> bits != 0;
            case 'B' -> (byte) bits;
            case 'C' -> (char) bits;
            case 'S' -> (short) bits;
            case 'I' -> (int) bits;
            case 'J' -> bits;
            case 'F' -> Float.intBitsToFloat((int) bits);
            case 'D' -> Double.longBitsToDouble(bits);
            default -> null;
        };
    }
}
