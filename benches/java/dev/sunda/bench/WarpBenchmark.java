package dev.sunda.bench;

import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.Program;
import dev.sunda.bench.twins.Matrices;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Kernels built on warp-wide instructions, which OpenCL C lacks, beside parallel streams that do the same job. */
@State(Scope.Thread)
public class WarpBenchmark {
    private static final int WARP = 32;
    private static final int BLOCK = 256;
    private static final int VALUES = 1 << 22;
    private static final int SIDE = 512;
    /** The numbers from 0 to 3 in half precision. Sums of their products are exact, so results can be compared. */
    private static final short[] HALVES = {0, 0x3c00, 0x4000, 0x4200};

    private final int[] values = new Random(1).ints(VALUES).toArray();
    private final int[] sums = new int[VALUES / WARP];
    private final float[] a = new float[SIDE * SIDE];
    private final float[] b = new float[SIDE * SIDE];
    private final float[] product = new float[SIDE * SIDE];
    private final short[] rowsOfA = new short[SIDE * SIDE];
    private final short[] columnsOfB = new short[SIDE * SIDE];
    private Kernel warpSums;
    private Kernel mmaProduct;

    /** Fills the matrices, and checks that the kernels agree with Java. */
    @Setup
    public void prepare() {
        Random random = new Random(2);
        for (int i = 0; i < a.length; i++) {
            a[i] = random.nextInt(HALVES.length);
            b[i] = random.nextInt(HALVES.length);
            rowsOfA[i] = HALVES[(int) a[i]];
            columnsOfB[i % SIDE * SIDE + i / SIDE] = HALVES[(int) b[i]];
        }
        Program program = Device.cpu().load(Path.of("benches/warp/kernels.ptx"));
        warpSums = program.kernel("warp_sums");
        mmaProduct = program.kernel("mma_product");
        if (!Arrays.equals(shuffleKernel().clone(), shuffleJava())
                || !Arrays.equals(mmaKernel().clone(), mmaJava())) {
            throw new AssertionError("a kernel and Java disagree");
        }
    }

    /** Sums each 32 values with five shuffles. */
    @Benchmark
    public int[] shuffleKernel() {
        warpSums.launch(Grid.of(VALUES / BLOCK).withBlock(BLOCK), values, sums);
        return sums;
    }

    /** Sums each 32 values with a loop. */
    @Benchmark
    public int[] shuffleJava() {
        IntStream.range(0, sums.length).parallel().forEach(warp -> {
            int sum = 0;
            for (int lane = 0; lane < WARP; lane++) {
                sum += values[warp * WARP + lane];
            }
            sums[warp] = sum;
        });
        return sums;
    }

    /** Multiplies matrices of halves with {@code mma}. */
    @Benchmark
    public float[] mmaKernel() {
        mmaProduct.launch(Grid.of(SIDE / 8, SIDE / 16).withBlock(WARP), rowsOfA, columnsOfB, product, SIDE);
        return product;
    }

    /** Multiplies the same matrices as floats. */
    @Benchmark
    public float[] mmaJava() {
        Matrices.matmulNaive(a, b, product, SIDE, SIDE, SIDE);
        return product;
    }
}
