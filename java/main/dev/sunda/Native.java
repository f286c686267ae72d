package dev.sunda;

import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;

/** The library's entry points. It checks every handle, and trusts this package for the rest. */
final class Native {
    static {
        NativeLibrary.load();
    }

    private Native() {}

    /** Reads the flags and probes, once. A device's number is its index here, and the CPU's is 0. */
    static native String[] deviceNames();

    /** The components of {@link GpuStatus}, each empty for false or absent. */
    static native String[] gpuStatus();

    static native int preferredDevice();

    static native int processors(int device);

    static native void checkSourceSize(long bytes);

    static native long openProgram(int device, byte[] code);

    static native void closeProgram(long program);

    static native String[] kernelNames(long program);

    static native long openKernel(long program, String name);

    static native String[] parameters(long kernel);

    /** {@code place} is where NVRTC is, or null to look for it. */
    static native boolean hasNvrtc(String place);

    /** Compiles the first text to PTX, for a device or, given -1, for all. The other texts are headers. */
    static native String compileCuda(String place, int device, String[] names, String[] texts, String[] options);

    /** Graal's comment that names the method which a program was compiled from, or null. */
    static native String methodComment(long program);

    static native void closeGeneratedKernel(long kernel);

    static native void closeGeneratedKernels();

    /** Puts the name of a kernel's parameter before a problem with its argument. */
    static native String describeRefusal(long kernel, int index, String problem);

    static native long openVariable(long program, String name);

    static native long openBuffer(int device, char element, long bytes, boolean mapped);

    static native long openSlice(long buffer, long offset, long bytes);

    static native void closeBuffer(long buffer);

    static native long bufferBytes(long buffer);

    static native long bufferAddress(long buffer);

    static native void fill(long buffer, char type, long bits);

    static native void copyBuffer(long source, long target);

    static native void checkWholeCopy(long buffer, char element, int length);

    static native void copy(
            long buffer, long offset, Object array, char element, int index, int length, boolean toDevice);

    /** The buffer must stay open for as long as the view can be reached. */
    static native ByteBuffer view(long buffer);

    /** Checks a launch and runs its first slice. Returns a handle to the rest, or 0 if it has ended. */
    static native long start(long[] frame, int length, Object[] memory);

    /** Runs the next slice, given what {@link #start} was, and returns as that does. */
    static native long resume(long launch, long[] frame, int length, Object[] memory);

    static native void cancel(long launch);

    static native long openStream(int device);

    static native void closeStream(long stream);

    /** Like {@link #start}, but runs no slice. */
    static native long submit(long stream, long[] frame, int length, Object[] memory);

    static native long openEvent(long stream);

    static native void closeEvent(long event);

    /** Returns a task. */
    static native long submitEvent(long event);

    static native long nanosBetween(long start, long end);

    static native long openRecording(int device);

    static native void record(long recording, long[] frame, int length, Object[] memory);

    static native void closeRecording(long recording);

    static native long openSequence(long recording);

    static native void closeSequence(long sequence);

    /** Returns a task. The stream may be 0. */
    static native long replay(long sequence, long stream);

    /** Runs a slice. Returns a handle to the rest, or 0 if the task has ended. */
    static native long resumeTask(long task);

    static native void cancelTask(long task);

    /** Whether a private reference field of a buffer is other than null. */
    static native boolean isSet(Buffer buffer, Field field);
}
