package dev.sunda;

import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The bridge that a Graal-style compiler calls. It runs on {@link Device#preferred()}, and throws as {@link Kernel} and
 * {@link Program} do. A stale or made-up handle gives an {@link IllegalStateException}.
 */
public final class CompilerToGPU {
    /** The generated kernels that are Java methods, each with a program of its own. */
    private static final Map<Long, Generated> METHODS = new ConcurrentHashMap<>();

    /** Spares all other kernels the look-up, until there is a method. */
    private static volatile boolean hasMethods;

    static {
        NativeLibrary.load();
        initIds();
    }

    private CompilerToGPU() {}

    private record Generated(Program program, Kernel kernel) {}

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
        for (long kernel : METHODS.keySet()) {
            forgetMethod(kernel);
        }
        return true;
    }

    /** How many of the device's cores run kernels. */
    public static int availableProcessors() {
        return Device.preferred().processors();
    }

    /** Compiles a kernel, which is named as for {@link Program#kernel}, and returns a handle to it. */
    public static native long generateKernel(byte[] targetCode, String name);

    /** Compiles a kernel as {@link Program#kernel(String, Method)} does, and returns a handle to it. */
    public static long generateMethodKernel(byte[] targetCode, String name, Method method) {
        return generateMethodKernel(targetCode, name, method, MethodOptions.DEFAULT);
    }

    /** The same for a kernel that has a handler, an oop map or needs of its own for allocation. */
    public static long generateMethodKernel(byte[] targetCode, String name, Method method, MethodOptions options) {
        Program program = Device.preferred().load(targetCode);
        try {
            keepMethod(program.handle(), program, program.kernel(name, method).with(options));
            return program.handle();
        } catch (RuntimeException e) {
            program.close();
            throw e;
        }
    }

    /** What a kernel that is a Java method has done so far. */
    public static KernelStatistics statistics(long kernel) {
        Kernel method = method(kernel);
        if (method == null) {
            throw new IllegalStateException("the kernel is closed, unknown or not a compiled Java method");
        }
        return method.statistics();
    }

    /** {@link #generateKernel} calls this for text that names its method in a comment. */
    private static void noteMethod(long kernel, byte[] targetCode, String name) {
        Native.closeGeneratedKernel(kernel);
        Program program = Device.preferred().load(targetCode);
        keepMethod(kernel, program, program.kernel(name));
    }

    private static void keepMethod(long handle, Program program, Kernel kernel) {
        METHODS.put(handle, new Generated(program, kernel));
        hasMethods = true;
    }

    private static Kernel method(long kernel) {
        Generated generated = hasMethods ? METHODS.get(kernel) : null;
        return generated == null ? null : generated.kernel();
    }

    private static boolean forgetMethod(long kernel) {
        Generated generated = METHODS.remove(kernel);
        if (generated != null) {
            generated.program().close();
        }
        return generated != null;
    }

    private static Object run(long kernel, Grid grid, Object[] args) {
        Kernel method = method(kernel);
        return method == null ? Launch.run(kernel, grid, args, Launch.NO_TIMEOUT) : method.launch(grid, args);
    }

    /** Launches over {@link Grid#covering Grid.covering(jobSize)}, waits, and returns the boxed result or null. */
    public static native Object executeKernel0(long kernel, int jobSize, Object[] args);

    /** {@link #executeKernel0} without its native frame, which ties a virtual thread to its carrier. */
    public static Object executeKernel(long kernel, int jobSize, Object[] args) {
        return run(kernel, Grid.covering(jobSize), args);
    }

    /** Launches one block with a number of threads along each axis. */
    public static Object executeParallel(long kernel, int x, int y, int z, Object[] args) {
        return run(kernel, Grid.of(1).withBlock(x, y, z), args);
    }

    /** Frees a kernel's machine code, as soon as its launches that are under way have ended. */
    public static void disposeKernel(long kernel) {
        if (!forgetMethod(kernel)) {
            Native.closeGeneratedKernel(kernel);
        }
    }
}
