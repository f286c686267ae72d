package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.CompilerToGPU;
import dev.sunda.DeviceBuffer;
import dev.sunda.Grid;
import dev.sunda.KernelCompileException;
import dev.sunda.Program;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HsailTest extends OnEveryDevice {
    private static final Path KERNELS = Path.of("tests", "kernels");

    /** Counts the work-items, and notes the smallest work-group and the number of dimensions. */
    private static final String CENSUS = """
            version 0:95: $full : $%s;
            kernel &k(kernarg_u%2$d %%out) {
                ld_kernarg_u%2$d %3$s, [%%out];
                workitemflatid_u32 $s1;
                barrier_fgroup;
                atomicnoret_add_global_u32 [%3$s], 1;
                currentworkgroupsize_u32 $s1, 0;
                atomicnoret_min_global_u32 [%3$s + 4], $s1;
                dim_u32 $s1;
                atomicnoret_max_global_u32 [%3$s + 8], $s1;
            };""";

    private static final String LARGE = CENSUS.formatted("large", 64, "$d0");

    private int[] census(String code, Grid grid) {
        int[] out = {0, -1, 0};
        launchOnce(code, grid, out);
        return out;
    }

    @Test
    void aJobRunsExactlyItsWorkItems() {
        assertArrayEquals(new int[] {1000, 232, 1}, census(LARGE, Grid.covering(1000)));
        assertArrayEquals(new int[] {1, 1, 1}, census(LARGE, Grid.covering(1)));
        assertArrayEquals(
                new int[] {205, 5, 1}, census(LARGE, Grid.covering(205).withBlock(100)));
        assertArrayEquals(new int[] {0, -1, 0}, census(LARGE, Grid.covering(0)));
        assertArrayEquals(new int[] {48, 8, 2}, census(LARGE, Grid.of(2, 3).withBlock(8)));
    }

    @Test
    void theSmallModelTakesArrays() {
        assertArrayEquals(new int[] {300, 44, 1}, census(CENSUS.formatted("small", 32, "$s0"), Grid.covering(300)));
    }

    @Test
    void impossibleJobsAreRefused() {
        assertRefused(() -> census(LARGE, Grid.covering(100).withBlock(8, 8)), "Grid.of");
        assertRefused(() -> census(LARGE, Grid.covering(1L << 32)), "work-items");
        assertRefused(() -> launchOnce(LARGE, ONE, new int[3], 5), "takes 1 arguments (%out)");
    }

    @Test
    void theBridgeTakesHsail() {
        long kernel = CompilerToGPU.generateKernel(LARGE.getBytes(StandardCharsets.UTF_8), "&k");
        int[] out = {0, -1, 0};
        CompilerToGPU.executeKernel0(kernel, 257, new Object[] {out});
        CompilerToGPU.disposeKernel(kernel);
        assertArrayEquals(new int[] {257, 1, 1}, out);
    }

    @ParameterizedTest
    @ValueSource(strings = {"sample.hsail", "sample.brig"})
    void textAndBinaryRunAlike(String file) throws IOException {
        try (Program sample = device.load(Files.readAllBytes(KERNELS.resolve(file)))) {
            assertEquals(List.of("squares", "kinds"), sample.kernelNames());
            DeviceBuffer addend = sample.variable("&addend");
            addend.copyFrom(new int[] {7});
            for (String name : List.of("squares", "&squares([I)V")) {
                int[] squares = new int[101];
                sample.kernel(name).launch(Grid.covering(101), squares);
                assertArrayEquals(IntStream.range(0, 101).map(i -> i * i + 7).toArray(), squares);
            }
        }
    }

    @Test
    void errorsHavePositions() throws IOException {
        KernelCompileException text =
                assertThrows(KernelCompileException.class, () -> census(LARGE.replace("dim_u32", "dim_f32"), ONE));
        assertMentions(text.getMessage(), "line 9, column 9", "found f32");
        byte[] cut = Arrays.copyOf(Files.readAllBytes(KERNELS.resolve("sample.brig")), 500);
        KernelCompileException binary = assertThrows(KernelCompileException.class, () -> device.load(cut));
        assertMentions(binary.getMessage(), "line 1, column 501", "damaged BRIG at byte 500");
    }
}
