package dev.sunda;

import java.lang.reflect.Field;

/** The library's entry points for compiled Java methods. It checks every handle, and trusts this package for the rest. */
final class MethodNative {
    static {
        NativeLibrary.load();
    }

    private MethodNative() {}

    /** A constant of {@link MethodAbi}, by its name. */
    static native int constant(String name);

    /** Gives the kernel's number, 1 if it is a stream, and how many arrays a launch can leave in place. */
    static native long[] open(long program, String name, String shape);

    static native long[] statistics(long program, int kernel);

    /** Gives the launch, its number of work-items, the image's address, and an address for each array left in place. */
    static native long[] begin(
            long program,
            int kernel,
            long[] grid,
            int imageBytes,
            int slotBytes,
            boolean hasOopMap,
            int tlabs,
            int bytesPerItem,
            boolean allFrames);

    /** {@code guests} has the element's letter, the class id and the length of each array left in place. */
    static native void load(long launch, byte[] image, long[] arguments, long[] guests);

    /** Runs a slice, and says whether it was the last. */
    static native boolean advance(long launch, Object[] guests);

    /** Gives the saved slots. {@code facts} gets the bytes of all objects, the result, and the failure with no frame. */
    static native byte[] end(long launch, long[] facts);

    static native void readObjects(long launch, byte[] target);

    static native void close(long launch);

    static native long fieldId(Field field);

    /** Runs no constructor. */
    static native Object allocate(Class<?> type);

    static native long getBits(Object object, long field, char type);

    static native void setBits(Object object, long field, char type, long bits);

    static native Object getReference(Object object, long field);

    /** Does not check the value's type. */
    static native void setReference(Object object, long field, Object value);
}
