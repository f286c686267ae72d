package dev.sunda;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;

/** Kernels and their variables, loaded on one device. */
public final class Program implements AutoCloseable {
    private final Device device;
    private final long handle;
    private final Cleaner.Cleanable cleanable;

    Program(Device device, long handle) {
        this.device = device;
        this.handle = handle;
        cleanable = Device.CLEANER.register(this, new Closer(handle));
    }

    /** Where it is loaded. */
    public Device device() {
        return device;
    }

    /** The names of the kernels, in the order of the source. */
    public List<String> kernelNames() {
        try {
            return List.of(Native.kernelNames(handle));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Checks and compiles a kernel, the first time that it is asked for. The name may end in a JVM descriptor, as in
     * {@code "dot([F[FI)F"}, against which arguments are then checked. The kernel stores a result through one more,
     * last, pointer parameter. A C++ kernel is found by its plain name too, and a descriptor chooses among overloads.
     *
     * @throws KernelCompileException if the kernel is malformed, or uses something that the device lacks
     * @throws IllegalArgumentException if there is no such kernel, or the descriptor does not fit it
     */
    public Kernel kernel(String name) {
        long kernel = Native.openKernel(handle, Objects.requireNonNull(name, "name"));
        String comment = Native.methodComment(handle);
        return new Kernel(
                this, name, kernel, comment == null ? null : MethodKernel.fromComment(handle, name, comment), null);
    }

    /**
     * Checks and compiles a kernel that was compiled from a Java method, and works on objects as {@link MethodAbi} lays
     * them out.
     *
     * @throws KernelCompileException if the kernel is malformed, or depends on HotSpot's own memory
     * @throws IllegalArgumentException if there is no such kernel, or the method does not fit it
     */
    public Kernel kernel(String name, Method method) {
        MethodSignature signature = MethodSignature.of(Objects.requireNonNull(method, "method"));
        MethodKernel compiled = new MethodKernel(handle, Objects.requireNonNull(name, "name"), signature);
        compiled.code();
        return new Kernel(this, name, Kernel.ONLY_A_METHOD, compiled, null);
    }

    /** No kernel has the same. */
    long handle() {
        return handle;
    }

    /**
     * Implements an interface whose abstract methods are kernels of this program, which are all checked and compiled
     * now. Each method takes a {@link Grid}, or a {@link java.time.Duration} and a grid, and then the kernel's arguments.
     * If it returns a primitive, the kernel stores that through one more, last, pointer parameter.
     *
     * @throws IllegalArgumentException if a method has no kernel, or does not fit its kernel
     * @throws KernelCompileException as {@link #kernel} does
     * @see KernelName
     */
    public <T> T bind(Class<T> kernels) {
        return Binding.implement(kernels, this::kernel);
    }

    /**
     * The memory of a global or constant variable. Closing the buffer leaves the variable to the program.
     *
     * @throws IllegalArgumentException if there is no such variable
     */
    public DeviceBuffer variable(String name) {
        try {
            return new DeviceBuffer(Native.openVariable(handle, Objects.requireNonNull(name, "name")));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Frees the machine code and the variables, as soon as the launches that are under way have ended. */
    @Override
    public void close() {
        cleanable.clean();
    }

    /** Not a lambda, of which a JVM's first takes longer to link than a kernel does to compile. */
    record Closer(long handle) implements Runnable {
        @Override
        public void run() {
            Native.closeProgram(handle);
        }
    }
}
