package dev.sunda.test;

import static dev.sunda.test.Fixtures.ptx;
import static dev.sunda.test.MemoryTest.ints;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.DeviceBuffer;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.KernelCompileException;
import dev.sunda.KernelFaultException;
import dev.sunda.Program;
import dev.sunda.Sequence;
import dev.sunda.test.Fixtures.Gate;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Programs and launches that take a GPU more care than the CPU. */
class GpuProgramTest extends OnEveryDevice {
    /** Today's drivers refuse a shuffle without {@code .sync}. It traps if {@code out} is null. */
    private static final String OLD_SHUFFLE =
            ptx("(.param .u64 out)", """
            .reg .pred %null;
            .shared .u32 tile[32];
            ld.param.u64 %d0, [out];
            setp.eq.u64 %null, %d0, 0;
            @%null trap;
            mov.u32 %r0, %tid.x;
            shfl.bfly.b32 %r1, %r0, 1, 31;
            ld.global.u32 %r2, [bias];
            mov.u32 %r3, tile;
            mad.lo.u32 %r3, %r0, 4, %r3;
            st.volatile.shared.u32 [%r3], %r1;
            ld.volatile.shared.u32 %r1, [%r3];
            add.u32 %r1, %r1, %r2;
            mad.wide.u32 %d0, %r0, 4, %d0;
            st.global.u32 [%d0], %r1;""").replace(".visible", ".global .u32 bias = 100; .visible");

    private static final Grid WARP = Grid.of(1).withBlock(32);

    @Test
    void anOldShuffleRunsWithItsVariables() {
        try (Program old = device.load(OLD_SHUFFLE)) {
            int[] out = new int[32];
            old.kernel("k").launch(WARP, out);
            assertArrayEquals(IntStream.range(0, 32).map(i -> 100 + (i ^ 1)).toArray(), out);
            old.variable("bias").fill(-1);
            old.kernel("k").launch(WARP, out);
            assertEquals(0, out[0]);
        }
    }

    @Test
    void aTranslatedTrapIsAFaultAfterWhichTheDeviceWorks() {
        try (Program old = device.load(OLD_SHUFFLE)) {
            Kernel kernel = old.kernel("k");
            DeviceBuffer out = device.allocate(128);
            Sequence both = device.record(it -> it.launch(kernel, WARP, out).launch(kernel, WARP, (Object) null));
            assertMentions(
                    assertThrows(KernelFaultException.class, both::replay).sourceLine(), "trap");
            assertThrows(KernelFaultException.class, () -> kernel.launch(WARP, (Object) null));
            kernel.launch(WARP, out);
            assertEquals(101, ints(out)[0]);
        }
    }

    @Test
    void narrowPointersReachBuffersSlicesAndArrays() {
        String ptx = ptx("(.param .u32 a, .param .u32 b, .param .u32 c)", """
                ld.param.u32 %r0, [a];
                ld.param.u32 %r1, [b];
                ld.param.u32 %r2, [c];
                st.volatile.global.u32 [%r0+4], 8;
                ld.volatile.global.u32 %r3, [%r1];
                st.global.u32 [%r2], %r3;""")
                .replace(".address_size 64", ".address_size 32");
        DeviceBuffer buffer = device.upload(new int[] {1, 2, 3});
        int[] out = new int[1];
        launchOnce(ptx, ONE, buffer, buffer.slice(4, 4), out);
        assertEquals(8, out[0]);
        DeviceBuffer other = device.allocate(4);
        launchOnce(ptx, ONE, buffer, buffer.slice(8, 4), other);
        assertArrayEquals(new int[] {1, 8, 3}, ints(buffer));
        assertArrayEquals(new int[] {3}, ints(other));
    }

    @Test
    void sharedMemoryPast48KbNeedsNoCeremony() {
        int[] values = {1, 2};
        kernel("reverse").launch(Grid.covering(2).withSharedBytes(60 << 10), values);
        assertArrayEquals(new int[] {2, 1}, values);
    }

    @Test
    void theDriversLogIsInTheException() {
        assumeGpu();
        var error = assertThrows(KernelCompileException.class, () -> launchOnce(ptx("()", "frobnicate;"), ONE));
        assertMentions(error.getMessage(), "CUDA_ERROR_INVALID_PTX", "ptxas", "line 6; ");
    }

    @Test
    void aKernelThatSundaCannotLowerRunsAndMayWriteAnything() {
        assumeTrue(device.name().matches(".*sm_(9|1\\d)\\d\\)"), "clusters need a GPU of sm_90 or later");
        String ptx = ptx("(.param .u64 out) .reqnctapercluster 2", """
                ld.param.u64 %d0, [out];
                mov.u32 %r0, %ctaid.x;
                red.global.add.u32 [%d0], 1;
                red.global.max.u32 [%d0+4], %r0;""").replace("sm_75", "sm_90");
        int[] out = new int[2];
        launchOnce(ptx, Grid.covering(512), out);
        assertArrayEquals(new int[] {512, 1}, out);
        assertRefused(() -> launchOnce(ptx.replace("%ctaid.x", "%ctaid.y"), Grid.covering(512), out), "y or z");
    }

    @Test
    void anInterruptEndsTheWaitAndTheKernelKeepsItsMemory() {
        Gate gate = new Gate(device).interruptingThisThread();
        Kernel kernel = kernel("count_until");
        int[] rounds = new int[1];
        try (DeviceBuffer counts = device.allocate(4)) {
            assertThrows(CancellationException.class, () -> kernel.launch(ONE, gate.memory(), counts, 0, 1, rounds));
        }
        Thread.interrupted();
        DeviceBuffer next = device.allocate(4);
        gate.open();
        assertEquals(42, kernel("answer()I").launch(ONE));
        assertArrayEquals(new int[2], new int[] {ints(next)[0], rounds[0]});
    }
}
