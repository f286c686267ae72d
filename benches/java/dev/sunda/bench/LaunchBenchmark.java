package dev.sunda.bench;

import dev.sunda.CompilerToGPU;
import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** The cost of launching one block, by each entry point and with each kind of memory. */
@State(Scope.Thread)
public class LaunchBenchmark {
    private static final int SIZE = 256;
    private static final Grid GRID = Grid.covering(SIZE);

    private Kernel empty;
    private Kernel saxpy;
    private long emptyHandle;
    private long saxpyHandle;

    /** What a pointer argument can be. */
    public enum Memory {
        ARRAY,
        DIRECT_BUFFER,
        DEVICE_BUFFER;

        Object floats() {
            return switch (this) {
                case ARRAY -> new float[SIZE];
                case DIRECT_BUFFER ->
                    ByteBuffer.allocateDirect(SIZE * Float.BYTES)
                            .order(ByteOrder.nativeOrder())
                            .asFloatBuffer();
                case DEVICE_BUFFER -> Device.preferred().upload(new float[SIZE]);
            };
        }
    }

    /** The two vectors of saxpy. */
    @State(Scope.Thread)
    public static class Vectors {
        @Param
        public Memory memory;

        private Object x;
        private Object y;

        /** Makes both in one kind of memory. */
        @Setup
        public void allocate() {
            x = memory.floats();
            y = memory.floats();
        }
    }

    /** Compiles both kernels for both entry points. */
    @Setup
    public void compile() throws IOException {
        byte[] emptyCode = Files.readAllBytes(Path.of("benches/latency/empty/kernel.ptx"));
        byte[] saxpyCode = Files.readAllBytes(Path.of("benches/workloads/saxpy/kernel.ptx"));
        empty = Device.preferred().load(emptyCode).kernel("empty");
        saxpy = Device.preferred().load(saxpyCode).kernel("saxpy");
        emptyHandle = CompilerToGPU.generateKernel(emptyCode, "empty");
        saxpyHandle = CompilerToGPU.generateKernel(saxpyCode, "saxpy");
    }

    /** No arguments, through {@link Kernel#launch}. */
    @Benchmark
    public Object launchEmpty() {
        return empty.launch(GRID);
    }

    /** No arguments, through {@link CompilerToGPU#executeKernel0}. */
    @Benchmark
    public Object executeEmpty() {
        return CompilerToGPU.executeKernel0(emptyHandle, SIZE, new Object[0]);
    }

    /** Two scalars and two pointers, through {@link Kernel#launch}. */
    @Benchmark
    public Object launchFour(Vectors vectors) {
        return saxpy.launch(GRID, SIZE, 2f, vectors.x, vectors.y);
    }

    /** Two scalars and two pointers, through {@link CompilerToGPU#executeKernel0}. */
    @Benchmark
    public Object executeFour(Vectors vectors) {
        return CompilerToGPU.executeKernel0(saxpyHandle, SIZE, new Object[] {SIZE, 2f, vectors.x, vectors.y});
    }
}
