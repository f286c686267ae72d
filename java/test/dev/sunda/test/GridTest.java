package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.sunda.Grid;
import dev.sunda.Kernel;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class GridTest extends OnEveryDevice {
    /** The number of blocks, the threads in each, and the last block's id. */
    private int[] shape(String kernel, Grid grid) {
        int[] shape = new int[3];
        kernel(kernel).launch(grid, shape);
        return shape;
    }

    @Test
    void aJobRunsInWholeBlocks() {
        assertArrayEquals(new int[] {4, 256, 3}, shape("shape", Grid.covering(769)));
        assertArrayEquals(
                new int[] {8, 100, 7}, shape("shape", Grid.covering(769).withBlock(100)));
        assertArrayEquals(new int[] {13, 64, 12}, shape("shape_bounded", Grid.covering(769)));
    }

    @Test
    void aKernelThatNeverReadsItsBlockIdGetsExactlyItsJob() {
        Kernel count = kernel("count_threads()I");
        assertEquals(77, count.launch(Grid.covering(77)));
        assertEquals(1024, count.launch(Grid.covering(1024)));
        assertRefused(() -> count.launch(Grid.covering(1025)), "1024", "Grid.of");
        assertRefused(() -> count.launch(Grid.covering(77).withBlock(32)), "Grid.of");
    }

    @Test
    void zeroIsNoWork() {
        assertArrayEquals(new int[3], shape("shape", Grid.covering(0)));
        assertArrayEquals(new int[3], shape("shape", Grid.of(5, 0).withBlock(1)));
    }

    @Test
    void aRequiredBlockIsUsedAndEnforced() {
        String ptx = Fixtures.ptx("(.param .u64 out) .reqntid 48", """
                ld.param.u64 %d0, [out];
                mov.u32 %r0, %ctaid.x;
                red.global.add.u32 [%d0], 1;
                red.global.max.u32 [%d0+4], %r0;""");
        for (Grid grid : new Grid[] {Grid.covering(100), Grid.of(3)}) {
            int[] out = new int[2];
            launchOnce(ptx, grid, out);
            assertArrayEquals(new int[] {144, 2}, out);
        }
        assertRefused(() -> launchOnce(ptx, Grid.of(1).withBlock(32), new int[2]), "requires blocks of [48, 1, 1]");
    }

    @Test
    void gridsHaveThreeDimensions() {
        int[] ids = new int[24 * 30];
        kernel("ids").launch(Grid.of(2, 3, 4).withBlock(5, 3, 2), ids);
        int[] expected = IntStream.range(0, ids.length)
                .map(i -> i / 180 * 100_000
                        + i / 60 % 3 * 10_000
                        + i / 30 % 2 * 1000
                        + i / 15 % 2 * 100
                        + i / 5 % 3 * 10
                        + i % 5)
                .toArray();
        assertArrayEquals(expected, ids);
        assertRefused(() -> kernel("ids").launch(Grid.covering(10), ids), "y or z", "Grid.of");
    }

    @Test
    void dynamicSharedMemoryMustBeGiven() {
        int[] values = IntStream.range(0, 100).toArray();
        assertRefused(() -> kernel("reverse").launch(Grid.covering(100), values), "shared memory", "Grid.of");
        kernel("reverse").launch(Grid.covering(100).withSharedBytes(400), values);
        assertArrayEquals(IntStream.range(0, 100).map(i -> 99 - i).toArray(), values);
    }

    @Test
    void impossibleGridsAreRefused() {
        assertRefused(() -> Grid.covering(-1), "negative");
        assertRefused(() -> Grid.of(1, -1), "negative");
        assertRefused(() -> ONE.withBlock(-1), "negative");
        assertRefused(() -> ONE.withSharedBytes(-1), "negative");
        assertRefused(() -> shape("shape", Grid.of(1)), "withBlock");
        assertRefused(() -> shape("shape", ONE.withBlock(0)), "1 to 1024");
        assertRefused(() -> shape("shape", ONE.withBlock(33, 32)), "1 to 1024");
        assertRefused(() -> shape("shape", Grid.of(1, 65_536).withBlock(1)), "at most");
        assertRefused(() -> shape("shape", Grid.covering(Long.MAX_VALUE)), "at most");
        assertRefused(() -> shape("shape", ONE.withSharedBytes(1 << 30)), "shared");
        assertRefused(() -> shape("shape_bounded", ONE.withBlock(65)), "allows 64");
    }
}
