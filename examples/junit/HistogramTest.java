import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.KernelFaultException;
import dev.sunda.KernelSource;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests a CUDA kernel on a machine with no GPU. The CPU also catches the stray accesses that a GPU lets pass. */
class HistogramTest {
    private static final KernelSource SOURCE = KernelSource.resource(HistogramTest.class, "histogram.cu");

    private Kernels kernels;

    interface Kernels {
        void histogram(Grid grid, byte[] bytes, int n, int[] counts);
    }

    @BeforeEach
    void bind() {
        assumeTrue(KernelSource.canCompileCuda(), "NVRTC is not installed");
        kernels = SOURCE.bind(Device.cpu(), Kernels.class);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 255, 256, 257, 100_000})
    void countsEveryByte(int n) {
        byte[] bytes = new byte[n];
        new Random(n).nextBytes(bytes);
        int[] expected = new int[256];
        for (byte value : bytes) {
            expected[Byte.toUnsignedInt(value)]++;
        }

        int[] counts = new int[256];
        kernels.histogram(Grid.covering(n).withBlock(256), bytes, n, counts);
        assertArrayEquals(expected, counts);
    }

    @Test
    void readingPastTheEndIsCaught() {
        var fault = assertThrows(
                KernelFaultException.class,
                () -> kernels.histogram(Grid.of(1).withBlock(256), new byte[10], 11, new int[256]));
        assertEquals(10, fault.offset());
        assertTrue(fault.getMessage().contains("histogram.cu:7"), fault.getMessage());
    }
}
