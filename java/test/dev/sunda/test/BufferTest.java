package dev.sunda.test;

import static dev.sunda.test.Fixtures.direct;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.DeviceBuffer;
import dev.sunda.Grid;
import dev.sunda.KernelFaultException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BufferTest extends OnEveryDevice {
    @Test
    void aDirectBufferMeansPositionToLimit() {
        IntBuffer ints = direct(20).asIntBuffer().position(2).limit(4);
        kernel("number").launch(Grid.of(1).withBlock(2), ints);
        assertEquals(2, ints.position());
        assertEquals(IntBuffer.wrap(new int[] {0, 0, 0, 1, 0}), ints.duplicate().clear());

        assumeCpu();
        assertThrows(KernelFaultException.class, () -> kernel("number")
                .launch(Grid.of(1).withBlock(3), ints));
    }

    @Test
    void everyKindOfViewIsAccepted() {
        ByteBuffer bytes = direct(16);
        kernel("exchange_byte([BB)B").launch(ONE, bytes, (byte) 1);
        assertEquals(1, bytes.get(1));
        kernel("exchange_char([CC)C").launch(ONE, bytes.asCharBuffer(), 'c');
        assertEquals((short) 'c', kernel("exchange_short([SS)S").launch(ONE, bytes.asShortBuffer(), (short) 0));
        kernel("exchange_float([FF)F").launch(ONE, bytes.asFloatBuffer(), 3f);
        assertEquals(3f, bytes.getFloat(4));
        kernel("exchange_long([JJ)J").launch(ONE, bytes.asLongBuffer(), Double.doubleToLongBits(4));
        assertEquals(4.0, kernel("exchange_double([DD)D").launch(ONE, bytes.asDoubleBuffer(), 0.0));
    }

    @Test
    void aReadOnlyBufferCanOnlyBeRead() {
        FloatBuffer x = direct(4).asFloatBuffer().put(0, 3).asReadOnlyBuffer();
        float[] y = {1};
        kernel("saxpy").launch(ONE, 1, 2f, x, y);
        assertEquals(7f, y[0]);

        assumeCpu();
        var fault =
                assertThrows(KernelFaultException.class, () -> kernel("saxpy").launch(ONE, 1, 2f, y, x));
        assertMentions(fault.getMessage(), "read-only");
        assertEquals(3f, x.get(0));
    }

    @Test
    void foreignOrderAndHeapBuffersAreRefused() {
        IntBuffer bigEndian = ByteBuffer.allocateDirect(4).asIntBuffer();
        assertRefused(() -> kernel("answer").launch(ONE, bigEndian), "answer_param_0", "byte order");
        assertRefused(() -> kernel("answer").launch(ONE, IntBuffer.allocate(1)), "answer_param_0", "not direct");
    }

    @Test
    void aDirectBufferPassedTwiceIsOnePointer() {
        IntBuffer both = direct(8).asIntBuffer();
        assertEquals(true, kernel("store_both([I[I)Z").launch(ONE, both, both));
        assertEquals(IntBuffer.wrap(new int[] {1, 2}), both);
    }

    @Test
    void aDeviceBufferKeepsItsContents() {
        int[] values = IntStream.range(0, 1_000_003).toArray();
        int[] copy = new int[values.length];
        try (DeviceBuffer buffer = device.upload(values);
                DeviceBuffer empty = device.upload(new long[0])) {
            assertEquals(4L * values.length, buffer.bytes());
            buffer.copyTo(copy);
            empty.copyTo(new long[0]);
        }
        assertArrayEquals(values, copy);
    }

    @Test
    void anAllocatedBufferIsZeroedAndUntyped() {
        try (DeviceBuffer buffer = device.allocate(8)) {
            assertEquals(0, kernel("exchange_int([II)I").launch(ONE, buffer, 1));
            long[] whole = new long[1];
            buffer.copyTo(whole);
            assertEquals(1L << 32, whole[0]);
        }
        assertRefused(() -> device.allocate(-1), "negative");
        assertThrows(OutOfMemoryError.class, () -> device.allocate(Long.MAX_VALUE));
    }

    @Test
    void copiesMustMatch() {
        try (DeviceBuffer buffer = device.upload(new float[2])) {
            assertRefused(() -> buffer.copyTo(new float[3]), "float[3]", "float[2]");
            assertRefused(() -> buffer.copyFrom(new int[2]), "int[2]");
            assertRefused(() -> buffer.copyTo(new Float[2]), "java.lang.Float[]");
        }
        assertRefused(() -> device.upload(null), "null");
    }

    @Test
    void variablesAreReadAndWrittenByName() {
        int[] total = new int[1];
        try (DeviceBuffer weights = program.variable("weights")) {
            kernel("weigh").launch(Grid.covering(3));
            weights.copyFrom(new int[] {100, 200, 300});
        }
        kernel("weigh").launch(Grid.covering(3));
        program.variable("total").copyTo(total);
        assertEquals(5 + 6 + 600, total[0]);
        assertRefused(() -> program.variable("tile"), "no variable \"tile\"", "weights");
    }
}
