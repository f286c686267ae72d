package dev.sunda;

import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The code of a program, tied to no device. It is immutable and serializable, so a task can carry it to another JVM,
 * where {@link #kernel} and {@link #bind} compile it once however many tasks ask.
 */
public final class KernelSource implements Serializable {
    private static final long serialVersionUID = 1L;

    private static final int ANY_DEVICE = -1;

    /** The program as it was given. */
    private final byte[] code;

    /** The name of the file if it is CUDA C, and otherwise null. */
    private final String cudaName;

    /** For NVRTC. */
    private final String[] options;

    /** Texts by their names. */
    private final TreeMap<String, String> headers;

    private transient int hash;

    private KernelSource(byte[] code, String cudaName, String[] options, TreeMap<String, String> headers) {
        this.code = code;
        this.cudaName = cudaName;
        this.options = options;
        this.headers = headers;
    }

    private static KernelSource named(String name, byte[] code) {
        Native.checkSourceSize(code.length);
        return new KernelSource(code, name.endsWith(".cu") ? name : null, new String[0], new TreeMap<>());
    }

    /** A program in any language that {@link Device#load(byte[])} takes. */
    public static KernelSource of(byte[] code) {
        return named("", code.clone());
    }

    /** A program in any language that {@link Device#load(String)} takes. */
    public static KernelSource of(String code) {
        return named("", code.getBytes(StandardCharsets.UTF_8));
    }

    /** A program in CUDA C, which errors call {@code source.cu}. */
    public static KernelSource cuda(String code) {
        return named("source.cu", code.getBytes(StandardCharsets.UTF_8));
    }

    /**
     * Reads a file now. It is CUDA C if its name ends in {@code .cu}.
     *
     * @throws UncheckedIOException if the file cannot be read
     */
    public static KernelSource file(Path file) {
        try {
            Native.checkSourceSize(Files.size(file));
            return named(file.toString(), Files.readAllBytes(file));
        } catch (IOException e) {
            throw new UncheckedIOException("could not read the program " + file, e);
        }
    }

    /**
     * Reads a resource now, as {@link Class#getResourceAsStream} finds it: in the package of {@code owner}, unless the
     * name starts with a slash. It is CUDA C if its name ends in {@code .cu}.
     *
     * @throws IllegalArgumentException if there is no such resource
     */
    public static KernelSource resource(Class<?> owner, String name) {
        byte[] code = read(owner, name);
        if (code == null) {
            String folder = "/" + owner.getPackageName().replace('.', '/') + "/";
            String path = name.startsWith("/") ? name : folder.replace("//", "/") + name;
            String hint = owner.getModule().isNamed() ? ", or its package is not open to dev.sunda" : "";
            throw new IllegalArgumentException("the class path of " + owner.getName() + " has no " + path + hint);
        }
        return named(name.substring(name.lastIndexOf('/') + 1), code);
    }

    private static byte[] read(Class<?> owner, String name) {
        try (InputStream in = owner.getResourceAsStream(name)) {
            return in == null ? null : in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException("could not read the resource " + name, e);
        }
    }

    /** Whether NVRTC, which compiles CUDA C, is installed. */
    public static boolean canCompileCuda() {
        return Native.hasNvrtc(nvrtcPlace());
    }

    private static String nvrtcPlace() {
        return System.getProperty("sunda.nvrtc");
    }

    /** This CUDA C with more options for NVRTC, such as {@code -DTILE=16} or {@code --use_fast_math}. */
    public KernelSource withOptions(String... more) {
        requireCuda("options");
        String[] all = Arrays.copyOf(options, options.length + more.length);
        for (int i = 0; i < more.length; i++) {
            all[options.length + i] = Objects.requireNonNull(more[i], "option");
        }
        return new KernelSource(code, cudaName, all, headers);
    }

    /** This CUDA C with a text for {@code #include "name"}. */
    public KernelSource withHeader(String name, String text) {
        requireCuda("headers");
        Native.checkSourceSize(text.length());
        TreeMap<String, String> all = new TreeMap<>(headers);
        all.put(Objects.requireNonNull(name, "name"), text);
        return new KernelSource(code, cudaName, options, all);
    }

    private void requireCuda(String what) {
        if (cudaName == null) {
            throw new IllegalStateException("only CUDA C takes " + what + "; use KernelSource.cuda or a .cu file");
        }
    }

    /**
     * Compiles CUDA C now, to PTX for every device, so that other JVMs need no NVRTC. Any other source is returned as
     * it is.
     *
     * @throws KernelCompileException if the source is malformed
     * @throws IllegalStateException if NVRTC is not installed
     */
    public KernelSource compile() {
        return cudaName == null ? this : named("", codeFor(ANY_DEVICE));
    }

    /** The code as text, such as the PTX that {@link #compile} has made. */
    public String text() {
        return new String(code, StandardCharsets.UTF_8);
    }

    byte[] codeFor(int device) {
        if (cudaName == null) {
            return code;
        }
        Map<String, String> files = new LinkedHashMap<>();
        files.put(cudaName, text());
        headers.forEach(files::putIfAbsent);
        CudaHeaders.ALL.forEach(files::putIfAbsent);
        String[] names = files.keySet().toArray(new String[0]);
        String[] texts = files.values().toArray(new String[0]);
        return Native.compileCuda(nvrtcPlace(), device, names, texts, options).getBytes(StandardCharsets.UTF_8);
    }

    /**
     * Like {@link Program#kernel}, from a program that all equal sources in this JVM share. That is loaded on first use
     * and never closed, so use {@link Device#load(KernelSource)} for sources that are made without end.
     */
    public Kernel kernel(Device device, String name) {
        return Shared.of(this, device).kernel(name);
    }

    /** Like {@link Program#bind}, from the program that {@link #kernel} shares. */
    public <T> T bind(Device device, Class<T> kernels) {
        return Binding.implement(kernels, Shared.of(this, device)::kernel);
    }

    @Override
    public boolean equals(Object object) {
        return object instanceof KernelSource other
                && Arrays.equals(code, other.code)
                && Objects.equals(cudaName, other.cudaName)
                && Arrays.equals(options, other.options)
                && headers.equals(other.headers);
    }

    @Override
    public int hashCode() {
        if (hash == 0) {
            hash = Objects.hash(Arrays.hashCode(code), cudaName, Arrays.hashCode(options), headers);
        }
        return hash;
    }

    @Override
    public String toString() {
        return (cudaName == null ? "a program" : cudaName) + " of " + code.length + " bytes";
    }

    /** Threads that ask at once wait for one of them to compile. */
    private record Shared(Program program, Map<String, Kernel> kernels) {
        private static final Map<Map.Entry<KernelSource, Device>, Shared> ALL = new ConcurrentHashMap<>();

        static Shared of(KernelSource source, Device device) {
            return ALL.computeIfAbsent(
                    Map.entry(source, device), key -> new Shared(device.load(source), new ConcurrentHashMap<>()));
        }

        Kernel kernel(String name) {
            return kernels.computeIfAbsent(name, program::kernel);
        }
    }
}
