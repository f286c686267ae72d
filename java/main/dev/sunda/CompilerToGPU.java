package dev.sunda;

/**
 * The bridge that a Graal-style compiler calls. It runs on {@link Device#preferred()}, and throws as {@link Kernel} and
 * {@link Program} do. A stale or made-up handle gives an {@link IllegalStateException}.
 */
public final class CompilerToGPU {
    static {
        NativeLibrary.load();
        initIds();
    }

    private CompilerToGPU() {}

    private static native void initIds();

    /**
     * Probes for the device, which the other methods otherwise do when they first need it. Idempotent.
     *
     * @return true; a failure throws
     */
    public static boolean deviceInit() {
        Device.preferred();
        return true;
    }

    /**
     * Disposes of every kernel that this class has generated. Idempotent, and the device can be used again.
     *
     * @return true
     */
    public static boolean deviceDetach() {
        Native.closeGeneratedKernels();
        return true;
    }

    /** How many of the device's cores run kernels. */
    public static int availableProcessors() {
        return Device.preferred().processors();
    }

    /** Compiles a kernel, which is named as for {@link Program#kernel}, and returns a handle to it. */
    public static native long generateKernel(byte[] targetCode, String name);

    /** Launches over {@link Grid#covering Grid.covering(jobSize)}, waits, and returns the boxed result or null. */
    public static native Object executeKernel0(long kernel, int jobSize, Object[] args);

    /** {@link #executeKernel0} without its native frame, which ties a virtual thread to its carrier. */
    public static Object executeKernel(long kernel, int jobSize, Object[] args) {
        return Launch.run(kernel, Grid.covering(jobSize), args, Launch.NO_TIMEOUT);
    }

    /** Launches one block with a number of threads along each axis. */
    public static Object executeParallel(long kernel, int x, int y, int z, Object[] args) {
        return Launch.run(kernel, Grid.of(1).withBlock(x, y, z), args, Launch.NO_TIMEOUT);
    }

    /** Frees a kernel's machine code, as soon as its launches that are under way have ended. */
    public static void disposeKernel(long kernel) {
        Native.closeGeneratedKernel(kernel);
    }
}
