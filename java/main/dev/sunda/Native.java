package dev.sunda;

import java.lang.reflect.Field;
import java.nio.Buffer;

/** The library's entry points. It checks every handle, and trusts this package for the rest. */
final class Native {
    static {
        NativeLibrary.load();
    }

    private Native() {}

    /** Reads the flags and probes, once. A device's number is its index here, and the CPU's is 0. */
    static native String[] deviceNames();

    static native int preferredDevice();

    static native int processors(int device);

    static native void checkSourceSize(long bytes);

    static native long openProgram(int device, byte[] code);

    static native void closeProgram(long program);

    static native String[] kernelNames(long program);

    static native long openKernel(long program, String name);

    static native void closeGeneratedKernel(long kernel);

    static native void closeGeneratedKernels();

    /** Puts the name of a kernel's parameter before a problem with its argument. */
    static native String describeRefusal(long kernel, int index, String problem);

    static native long openVariable(long program, String name);

    static native long openBuffer(int device, char element, long bytes);

    static native void closeBuffer(long buffer);

    static native long bufferBytes(long buffer);

    static native long bufferAddress(long buffer);

    static native void copy(long buffer, Object array, char element, int length, boolean toDevice);

    /** Checks a launch and runs its first slice. Returns a handle to the rest, or 0 if it has ended. */
    static native long start(long[] frame, int length, Object[] memory);

    /** Runs the next slice, given what {@link #start} was, and returns as that does. */
    static native long resume(long launch, long[] frame, int length, Object[] memory);

    static native void cancel(long launch);

    /** Whether a private reference field of a buffer is other than null. */
    static native boolean isSet(Buffer buffer, Field field);
}
