package dev.sunda.test;

import static dev.sunda.test.Fixtures.direct;
import static dev.sunda.test.Fixtures.inBackground;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.Device;
import dev.sunda.DeviceBuffer;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.KernelFaultException;
import dev.sunda.test.Fixtures.Gate;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Slices, fills, copies and mapped memory, and arrays that are large enough to travel in chunks. */
class MemoryTest extends OnEveryDevice {
    static int[] ints(DeviceBuffer buffer) {
        int[] values = new int[(int) (buffer.bytes() / Integer.BYTES)];
        buffer.copyTo(values);
        return values;
    }

    @Test
    void aSliceIsPartOfItsBufferAndOutlivesIt() {
        DeviceBuffer whole = device.upload(new int[] {9, 9, 9, 9, 9});
        DeviceBuffer middle = whole.slice(4, 12);
        kernel("number").launch(Grid.of(1).withBlock(2), middle.slice(4, 8));
        assertArrayEquals(new int[] {9, 9, 0, 1, 9}, ints(whole));
        assertRefused(() -> whole.slice(16, 8), "do not fit");
        assertRefused(() -> whole.slice(2, 4), "whole ints");
        assertRefused(() -> whole.slice(-4, 4), "negative");
        assertArrayEquals(new int[0], ints(whole.slice(20, 0)));
        whole.close();
        assertArrayEquals(new int[] {9, 0, 1}, ints(middle));

        assumeCpu();
        assertThrows(KernelFaultException.class, () -> kernel("number")
                .launch(Grid.of(1).withBlock(4), middle));
    }

    @Test
    void aSliceOfAConstantIsWritten() {
        program.variable("weights").slice(4, 4).fill(20);
        kernel("weigh").launch(Grid.covering(3));
        assertArrayEquals(new int[] {5 + 1 + 20 + 3}, ints(program.variable("total")));
    }

    @Test
    void aFillRepeatsItsValue() {
        double[] doubles = new double[100_001];
        DeviceBuffer typed = device.upload(doubles);
        typed.fill(3);
        typed.copyTo(doubles);
        assertEquals(doubles.length, Arrays.stream(doubles).filter(x -> x == 3).count());
        assertRefused(() -> typed.fill(true), "cannot fill");
        assertRefused(() -> typed.fill("3"), "String");

        DeviceBuffer untyped = device.allocate(7);
        untyped.fill((byte) -1);
        untyped.slice(1, 4).fill((short) 0x0201);
        untyped.slice(7, 0).fill(1L);
        byte[] bytes = new byte[7];
        untyped.copyTo(bytes);
        assertArrayEquals(new byte[] {-1, 1, 2, 1, 2, -1, -1}, bytes);
        assertRefused(() -> untyped.fill(1), "7 bytes");
    }

    @Test
    void memoryThatIsReusedStartsAtZero() {
        for (int round = 0; round < 2; round++) {
            try (DeviceBuffer buffer = device.allocate(4000)) {
                assertArrayEquals(new int[1000], ints(buffer));
                buffer.fill(-2);
            }
        }
    }

    @Test
    void partsOfArraysAreCopied() {
        DeviceBuffer buffer = device.upload(new int[4]);
        int[] array = {1, 2, 3, 4, 5};
        buffer.copyFrom(4, array, 2, 3);
        buffer.copyTo(0, array, 3, 2);
        assertArrayEquals(new int[] {0, 3, 4, 5}, ints(buffer));
        assertArrayEquals(new int[] {1, 2, 3, 0, 3}, array);
        assertRefused(() -> buffer.copyTo(8, array, 0, 3), "do not fit a buffer");
        assertRefused(() -> buffer.copyTo(Long.MAX_VALUE - 3, array, 0, 3), "do not fit a buffer");
        assertRefused(() -> buffer.copyTo(0, array, 4, Integer.MAX_VALUE), "do not fit an array");
        assertRefused(() -> buffer.copyTo(1, array, 0, 1), "whole ints");
        assertRefused(() -> buffer.copyFrom(0, new float[1], 0, 1), "float[]");
    }

    @Test
    void buffersAreCopiedWithinAndBetweenDevices() {
        int[] values = IntStream.range(0, 7_000_001).toArray();
        try (DeviceBuffer first = device.upload(values);
                DeviceBuffer onCpu = Device.cpu().allocate(first.bytes());
                DeviceBuffer second = device.allocate(first.bytes())) {
            first.copyTo(onCpu);
            second.copyFrom(onCpu);
            first.fill(0);
            first.copyFrom(second);
            assertArrayEquals(values, ints(first));
            assertRefused(() -> first.copyFrom(device.allocate(4)), "does not match");
        }
        assertRefused(() -> device.upload(new int[1]).copyTo(device.upload(new float[1])), "int[1]", "float[1]");
    }

    @Test
    void overlappingSlicesAreCopiedAsIfThroughAThird() {
        DeviceBuffer buffer = device.upload(new int[] {1, 2, 3, 4});
        buffer.slice(0, 12).copyTo(buffer.slice(4, 12));
        assertArrayEquals(new int[] {1, 1, 2, 3}, ints(buffer));
    }

    @Test
    void mappedMemoryIsSharedAndItsViewOutlivesIt() {
        DeviceBuffer mapped = device.allocateMapped(12);
        IntBuffer view = mapped.slice(4, 8).asByteBuffer().asIntBuffer().put(1, 5);
        assertEquals(5, kernel("exchange_int([II)I").launch(ONE, mapped.slice(4, 8), 6));
        assertArrayEquals(new int[] {0, 0, 6}, ints(mapped));
        mapped.close();
        System.gc();
        device.allocateMapped(12).fill(-1);
        assertEquals(6, view.get(1));
        assertEquals(0, device.allocateMapped(0).asByteBuffer().capacity());
        assertThrows(IllegalStateException.class, () -> device.allocate(4).asByteBuffer());
    }

    @Test
    void overlappingViewsOfADirectBufferAreOneMemory() {
        ByteBuffer bytes = direct(12);
        String ptx = Fixtures.ptx("(.param .u64 a, .param .u64 b)", """
                ld.param.u64 %d0, [a];
                ld.param.u64 %d1, [b];
                st.volatile.global.u32 [%d0+4], 8;
                ld.volatile.global.u32 %r0, [%d1];
                st.global.u32 [%d0], %r0;""");
        launchOnce(ptx, ONE, bytes, bytes.slice(4, 8));
        assertEquals(IntBuffer.wrap(new int[] {8, 8, 0}), bytes.asIntBuffer());
    }

    @Test
    void aLargeArrayKeepsWhatJavaWroteDuringTheLaunch() throws Exception {
        int stride = 200_001;
        int[] shared = new int[32 * stride];
        int[] rounds = new int[32];
        Gate gate = new Gate(device);
        Kernel kernel = kernel("count_until");
        Future<?> launch =
                inBackground(() -> kernel.launch(Grid.of(1).withBlock(32), gate.memory(), shared, 1, stride, rounds));
        gate.awaitRunning();
        IntStream.range(0, shared.length).filter(i -> i % stride != 1).forEach(i -> shared[i] = i);
        gate.open();
        launch.get();
        int[] expected = new int[shared.length];
        Arrays.setAll(expected, i -> i % stride == 1 ? rounds[i / stride] : i);
        assertArrayEquals(expected, shared);
    }
}
