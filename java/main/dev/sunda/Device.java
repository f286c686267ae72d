package dev.sunda;

import java.lang.ref.Cleaner;
import java.lang.reflect.Array;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;

/** Something that runs kernels. */
public final class Device {
    /** Closes the programs and buffers that become unreachable while open. */
    static final Cleaner CLEANER = Cleaner.create();

    private static volatile List<Device> all;

    private final int number;
    private final String name;

    private Device(int number, String name) {
        this.number = number;
        this.name = name;
    }

    /**
     * The device that {@code -Dsunda.device} chooses: by default a GPU where one works, and otherwise the CPU.
     *
     * @throws IllegalStateException if the flag asks for a GPU that cannot be used
     */
    public static Device preferred() {
        return all().get(Native.preferredDevice());
    }

    /** The CPU, which checks every access and can be interrupted. */
    public static Device cpu() {
        return all().get(0);
    }

    /**
     * A GPU by the driver's number for it, which is how a cluster's scheduler names one.
     *
     * @throws IllegalStateException if there is no such GPU
     */
    public static Device gpu(int number) {
        int count = all().size() - 1;
        if (number < 0 || number >= count) {
            String reason = count > 0
                    ? "the last is " + (count - 1)
                    : gpuStatus().whyNoGpu().orElseThrow();
            throw new IllegalStateException("there is no GPU " + number + ": " + reason);
        }
        return all().get(1 + number);
    }

    /**
     * Every usable device, the CPU first.
     *
     * @throws IllegalArgumentException if a {@code -Dsunda} flag has a bad value
     */
    public static List<Device> all() {
        List<Device> known = all;
        return known != null ? known : probe();
    }

    private static synchronized List<Device> probe() {
        if (all == null) {
            String[] names = Native.deviceNames();
            Device[] devices = new Device[names.length];
            for (int i = 0; i < names.length; i++) {
                devices[i] = new Device(i, names[i]);
            }
            all = List.of(devices);
        }
        return all;
    }

    /** Says whether {@link #preferred()} is a GPU, and why not. */
    public static GpuStatus gpuStatus() {
        String[] texts = Native.gpuStatus();
        return new GpuStatus(!texts[0].isEmpty(), unlessEmpty(texts[1]), !texts[2].isEmpty(), unlessEmpty(texts[3]));
    }

    private static Optional<String> unlessEmpty(String text) {
        return text.isEmpty() ? Optional.empty() : Optional.of(text);
    }

    /** A GPU checks no bounds, and cannot stop a running kernel. */
    public boolean isGpu() {
        return number != 0;
    }

    /** A description of the hardware. */
    public String name() {
        return name;
    }

    /** How many cores, or multiprocessors of a GPU, run kernels. */
    public int processors() {
        return Native.processors(number);
    }

    /**
     * Parses a program and gives its variables their memory. Its kernels are compiled when they are asked for.
     *
     * @throws KernelCompileException if the program is malformed
     */
    public Program load(byte[] code) {
        return new Program(this, Native.openProgram(number, Objects.requireNonNull(code, "code")));
    }

    /** Loads a program from its text. */
    public Program load(String code) {
        Native.checkSourceSize(code.length());
        try {
            return load(code.getBytes(StandardCharsets.UTF_8));
        } catch (KernelCompileException e) {
            if (code.contains("__global__") && !code.contains(".entry")) {
                throw e.withHint("this looks like CUDA C, which load(KernelSource.cuda(text)) compiles");
            }
            boolean isName = code.matches("[^\\n]*\\.(cu|ptx|hsail|brig)");
            throw isName ? e.withHint("this looks like the name of a file, which load(Path.of(name)) reads") : e;
        }
    }

    /**
     * Loads a program from a file, which is CUDA C if its name ends in {@code .cu}.
     *
     * @throws java.io.UncheckedIOException if the file cannot be read
     */
    public Program load(Path file) {
        return load(KernelSource.file(file));
    }

    /** Loads a program from the class path, as {@link KernelSource#resource} finds it. */
    public Program load(Class<?> owner, String resource) {
        return load(KernelSource.resource(owner, resource));
    }

    /**
     * Loads a program from a source, and first compiles it for this device if it is CUDA C.
     *
     * @throws IllegalStateException if that needs NVRTC, which is not installed
     */
    public Program load(KernelSource source) {
        return load(source.codeFor(number));
    }

    /** Zeroed memory, which stands for an array of any type. */
    public DeviceBuffer allocate(long bytes) {
        Grid.requireSize(bytes, "bytes");
        return new DeviceBuffer(Native.openBuffer(number, Primitives.NONE, bytes, false));
    }

    /**
     * Zeroed host memory that Java, through {@link DeviceBuffer#asByteBuffer()}, and a running kernel share with no
     * copy. A GPU reaches it over its bus, which is slower than its own memory.
     */
    public DeviceBuffer allocateMapped(long bytes) {
        Grid.requireSize(bytes, "bytes");
        return new DeviceBuffer(Native.openBuffer(number, Primitives.NONE, bytes, true));
    }

    /** Copies an array of any primitive type to a new buffer. */
    public DeviceBuffer upload(Object array) {
        char element = DeviceBuffer.elementOf(array);
        long bytes = (long) Array.getLength(array) * Primitives.bytes(element);
        DeviceBuffer buffer = new DeviceBuffer(Native.openBuffer(number, element, bytes, false));
        buffer.copyFrom(array);
        return buffer;
    }

    /** An order of work that runs while its caller goes on. */
    public DeviceStream newStream() {
        return new DeviceStream(Native.openStream(number));
    }

    /** Makes a sequence of the launches that {@code launches} gives its recorder. None runs yet. */
    public Sequence record(Consumer<Sequence.Recorder> launches) {
        return Sequence.record(number, launches);
    }

    @Override
    public String toString() {
        return name;
    }
}
