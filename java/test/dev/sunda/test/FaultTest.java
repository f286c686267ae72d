package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.DeviceBuffer;
import dev.sunda.Grid;
import dev.sunda.KernelFaultException;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FaultTest extends OnEveryDevice {
    @BeforeEach
    void onlyOnTheCpu() {
        assumeCpu();
    }

    private KernelFaultException fault(String kernel, Grid grid, Object... args) {
        return assertThrows(KernelFaultException.class, () -> kernel(kernel).launch(grid, args));
    }

    @Test
    void aStorePastTheEndSaysWhoAndWhere() {
        var fault = fault("number", Grid.of(3).withBlock(50), new int[149]);
        assertEquals("number", fault.kernel());
        assertArrayEquals(new int[] {2, 0, 0}, fault.block());
        assertArrayEquals(new int[] {49, 0, 0}, fault.thread());
        assertEquals(OptionalInt.of(0), fault.parameter());
        assertEquals(596, fault.offset());
        assertEquals(4, fault.size());
        assertEquals(Fixtures.API.lines().toList().get(fault.line() - 1), fault.sourceLine());
        assertMentions(fault.getMessage(), "st.global", "number_param_0", "thread [49, 0, 0]", "596 bytes");
    }

    /** The large indices are those that would carry into another region's number. */
    @ParameterizedTest
    @ValueSource(longs = {4, -1, 1L << 30, 1L << 37, 1L << 38, -1L << 38, 2L << 38, -2L << 38, 1L << 61})
    void aStrayStoreChangesNothing(long index) {
        int[] target = new int[4];
        int[] bystander = new int[4];
        int[] resident = new int[4];
        try (DeviceBuffer buffer = device.upload(resident)) {
            assertMentions(fault("store_at", ONE, target, index, bystander).sourceLine(), "st.global");
            fault("store_at", ONE, buffer, index, bystander);
            buffer.copyTo(resident);
        }
        assertArrayEquals(new int[3][4], new int[][] {target, bystander, resident});
    }

    @Test
    void nullAndMadeUpPointersFault() {
        assertMentions(fault("answer", ONE, (Object) null).getMessage(), "null");
        assertMentions(fault("answer", ONE, 0x7f00_dead_bee0L).getMessage(), "no live buffer");
    }

    @Test
    void theAddressOfAClosedBufferFaults() {
        DeviceBuffer buffer = device.allocate(4);
        long address = buffer.address();
        buffer.close();
        assertMentions(fault("answer", ONE, address).getMessage(), "no live buffer");
    }

    @Test
    void aResultHasNoRoomForMore() {
        assertEquals(
                OptionalInt.of(0), fault("number()I", Grid.of(1).withBlock(2)).parameter());
    }

    @Test
    void aTrapIsAFaultAfterWhichTheDeviceWorks() {
        var fault = fault("fail", ONE);
        assertEquals(OptionalInt.empty(), fault.parameter());
        assertMentions(fault.sourceLine(), "trap");
        assertEquals(42, kernel("answer()I").launch(ONE));
    }

    @Test
    void lineInformationNamesTheOriginalSource() {
        String ptx = Fixtures.ptx("()", ".loc 1 12 3\ntrap;") + ".file 1 \"sum.cu\"\n";
        var fault = assertThrows(KernelFaultException.class, () -> launchOnce(ptx, ONE));
        assertEquals(Optional.of("sum.cu:12"), fault.origin());
        assertMentions(fault.getMessage(), "line 7", "sum.cu:12");
    }

    @Test
    void divisionNeverCrashes() {
        int[] out = new int[6];
        kernel("divide").launch(Grid.covering(3), new int[] {1, Integer.MIN_VALUE, 7}, new int[] {0, -1, 2}, out);
        assertEquals(3, out[4]);
        assertEquals(1, out[5]);
    }
}
