package dev.sunda.test;

import static dev.sunda.test.Fixtures.ptx;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import dev.sunda.DeviceBuffer;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Collections;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class ArgumentTest extends OnEveryDevice {
    static Stream<Arguments> primitives() {
        return Stream.of(
                Arguments.of(boolean.class, true, false),
                Arguments.of(byte.class, Byte.MIN_VALUE, (byte) -2),
                Arguments.of(char.class, '\ufffe', '\u8001'),
                Arguments.of(short.class, Short.MIN_VALUE, (short) -2),
                Arguments.of(int.class, Integer.MIN_VALUE, -2),
                Arguments.of(long.class, Long.MIN_VALUE + 1, -2L),
                Arguments.of(float.class, -Float.MIN_VALUE, -0f),
                Arguments.of(double.class, -Math.PI, Double.NEGATIVE_INFINITY));
    }

    @ParameterizedTest
    @MethodSource("primitives")
    void everyPrimitiveIsAScalarAnArrayABufferAndAResult(Class<?> type, Object first, Object second) {
        Kernel exchange = kernel("exchange_" + type + "([TT)T".replace("T", type.descriptorString()));
        Object array = Array.newInstance(type, 3);
        Object zero = Array.get(array, 0);
        Array.set(array, 1, first);

        assertEquals(first, exchange.launch(ONE, array, second));
        assertEquals(second, Array.get(array, 1));
        try (DeviceBuffer buffer = device.upload(array)) {
            assertEquals(second, exchange.launch(ONE, buffer, first));
            buffer.copyTo(array);
        }
        assertArrayEquals(
                new Object[] {zero, first, zero},
                IntStream.range(0, 3).mapToObj(i -> Array.get(array, i)).toArray());
    }

    @Test
    void saxpyRunsOnLargeArrays() {
        int n = 3_000_001;
        float[] x = new float[n];
        float[] y = new float[n];
        float[] expected = new float[n];
        for (int i = 0; i < n; i++) {
            x[i] = i % 1000;
            y[i] = i % 7;
            expected[i] = y[i] + 2 * x[i];
        }
        assertNull(kernel("saxpy").launch(Grid.covering(n), n, 2f, x, y));
        assertArrayEquals(expected, y);
    }

    @Test
    void parametersAreNaturallyAligned() {
        double[] out = new double[6];
        kernel("mixed").launch(ONE, (byte) -1, 2.5, (short) -3, 1L << 40, true, 6.25f, out);
        assertArrayEquals(new double[] {-1, 2.5, -3, 1L << 40, 1, 6.25}, out);
    }

    @Test
    void scalarsWidenAsInJava() {
        double[] out = new double[6];
        kernel("mixed").launch(ONE, (byte) 1, 0.1f, (byte) -3, -4, false, '\uffff', out);
        assertArrayEquals(new double[] {1, 0.1f, -3, -4, 0, 65535}, out);
    }

    @Test
    void wrongArgumentsNameTheirParameter() {
        Kernel saxpy = kernel("saxpy");
        float[] x = new float[1];
        assertRefused(() -> saxpy.launch(ONE, 1, 2f, x), "takes 4 arguments", "not 3");
        assertRefused(() -> saxpy.launch(ONE, 1, 2f, x, x, x), "takes 4 arguments", "not 5");
        assertRefused(() -> saxpy.launch(ONE, (Object[]) null), "args is null");
        assertRefused(() -> saxpy.launch(ONE, new Object[1 << 20]), "at most");
        for (Object n : new Object[] {1L, 1f, x, null, "1"}) {
            assertRefused(() -> saxpy.launch(ONE, n, 2f, x, x), "parameter 0 (`saxpy_param_0`)");
        }
        for (Object a : new Object[] {2.0, true, x, null}) {
            assertRefused(() -> saxpy.launch(ONE, 1, a, x, x), "saxpy_param_1", "32-bit float");
        }
        for (Object y : new Object[] {1, 1.0, new Float[1], new float[1][1]}) {
            assertRefused(() -> saxpy.launch(ONE, 1, 2f, x, y), "saxpy_param_3");
        }
    }

    private static String untyped(String use) {
        return ptx("(.param .b32 value, .param .b64 out)", """
                ld.param.b32 %r0, [value];
                ld.param.b64 %d0, [out];
                """ + use + "\nst.global.b32 [%d0], %r0;");
    }

    @Test
    void theUseOfAnUntypedParameterDecides() {
        float[] floats = new float[1];
        launchOnce(untyped("add.f32 %r0, %r0, %r0;"), ONE, 3, floats);
        assertEquals(6f, floats[0]);
        launchOnce(untyped(""), ONE, 1.5f, floats);
        assertEquals(1.5f, floats[0]);

        int[] ints = new int[1];
        launchOnce(untyped(""), ONE, 3, ints);
        assertEquals(3, ints[0]);
        assertRefused(() -> launchOnce(untyped("mul.lo.s32 %r0, %r0, 3;"), ONE, 3f, ints), "`value`", "integer");
        String both = untyped("mul.lo.s32 %r1, %r0, 3; add.f32 %r0, %r0, %r1;");
        assertRefused(() -> launchOnce(both, ONE, 3, ints), "`value`", "float");
    }

    @Test
    void aResultStartsAtZero() {
        Kernel dot = kernel("dot([F[FI)F");
        float[] x = {1, 2, 3};
        assertEquals(14f, dot.launch(Grid.covering(3), x, x, 3));
        assertEquals(5f, dot.launch(Grid.covering(3), x, x, (short) 2));
        assertEquals(0f, dot.launch(Grid.covering(0), x, x, 0));
    }

    @Test
    void argumentsAreCheckedAgainstADescriptor() {
        Kernel dot = kernel("dot([F[FI)F");
        float[] x = new float[1];
        assertRefused(() -> dot.launch(ONE, x, new double[1], 1), "dot_param_1", "float[]", "double[1]");
        assertRefused(() -> dot.launch(ONE, x, 0L, 1), "dot_param_1");
        assertRefused(() -> dot.launch(ONE, x, x, 1, x), "takes 3 arguments");
        try (DeviceBuffer ints = device.upload(new int[1])) {
            assertRefused(() -> dot.launch(ONE, ints, x, 1), "dot_param_0");
        }
    }

    @Test
    void aDescriptorIsCheckedAgainstItsKernel() {
        assertRefused(() -> kernel("dot([F[FI)V"), "has 4 parameters", "gives 3");
        assertRefused(() -> kernel("dot([F[FJ)F"), "dot_param_2", "long");
        assertRefused(() -> kernel("set_bytes([B)B"), "set_bytes_param_1", "result");
        assertRefused(() -> kernel("dot([F[FI"), "bad descriptor");
    }

    @Test
    void nullIsANullPointerAndAnEmptyArrayIsNot() {
        Kernel isNull = kernel("is_null([I)Z");
        assertEquals(true, isNull.launch(ONE, (Object) null));
        assertEquals(false, isNull.launch(ONE, new int[0]));
    }

    @Test
    void anArrayPassedTwiceIsOneArray() {
        int[] both = new int[2];
        assertEquals(true, kernel("store_both([I[I)Z").launch(ONE, both, both));
        assertArrayEquals(new int[] {1, 2}, both);

        float[] x = {3};
        kernel("saxpy").launch(ONE, 1, 2f, x, x);
        assertEquals(9f, x[0]);
    }

    @Test
    void aBooleanArrayOnlyEverHoldsZeroOrOne() {
        boolean[] flags = new boolean[2];
        kernel("set_bytes").launch(Grid.covering(2), flags, (byte) 2);
        assertEquals((byte) 1, kernel("exchange_byte([ZB)B").launch(ONE, flags, (byte) 0));
        assertEquals(0, Arrays.compare(new boolean[] {true, false}, flags));
    }

    @Test
    void aStructIsItsBytesAndMayPointIntoABuffer() {
        try (DeviceBuffer values = device.upload(new int[] {1, 2, 3})) {
            ByteBuffer scaled = ByteBuffer.allocate(16).order(ByteOrder.nativeOrder());
            scaled.putLong(values.address() + Integer.BYTES).putInt(2).putShort((short) 10);
            Kernel sum = kernel("sum_scaled(B[B)I");
            assertEquals(51, sum.launch(ONE, (byte) 1, scaled.array()));
            assertRefused(() -> sum.launch(ONE, (byte) 1, new byte[15]), "sum_scaled_param_1", "byte[16]");
        }
    }

    @Test
    void aLongIsAnAddress() {
        int[] values = new int[3];
        try (DeviceBuffer buffer = device.upload(values)) {
            kernel("answer").launch(ONE, buffer.address() + 2 * Integer.BYTES);
            buffer.copyTo(values);
        }
        assertArrayEquals(new int[] {0, 0, 42}, values);
    }

    @Test
    void aModuleWithNarrowPointersTakesArrays() {
        String ptx = ptx("(.param .u32 value, .param .u32 out)", """
                ld.param.u32 %r0, [value];
                ld.param.u32 %r1, [out];
                st.global.u32 [%r1+4], %r0;""");
        int[] out = new int[2];
        launchOnce(ptx.replace(".address_size 64", ".address_size 32"), ONE, 9, out);
        assertArrayEquals(new int[] {0, 9}, out);
    }

    @Test
    void aSharedPointerIsAnOffsetIntoDynamicSharedMemory() {
        String ptx = ptx("(.param .u64 .ptr .shared .align 4 tile, .param .u64 out)", """
                ld.param.u64 %d0, [tile];
                ld.param.u64 %d1, [out];
                st.volatile.shared.u32 [%d0], 5;
                ld.volatile.shared.u32 %r0, [%d0];
                st.global.u32 [%d1], %r0;""");
        int[] out = new int[1];
        launchOnce(ptx, ONE.withSharedBytes(16), 12, out);
        assertEquals(5, out[0]);
        assertRefused(() -> launchOnce(ptx, ONE.withSharedBytes(16), out, out), "`tile`");
    }

    @Test
    void aKernelMayTakeManyArrays() {
        int count = 200;
        String signature =
                IntStream.range(0, count).mapToObj(i -> ".param .u64 p" + i).collect(Collectors.joining(",", "(", ")"));
        String body = IntStream.range(0, count)
                .mapToObj(i -> "ld.param.u64 %d0, [p" + i + "]; st.global.u32 [%d0], 1;")
                .collect(Collectors.joining("\n"));
        int[][] arrays = new int[count][1];
        launchOnce(ptx(signature, body), ONE, (Object[]) arrays);
        assertEquals(
                Collections.nCopies(count, 1),
                Arrays.stream(arrays).map(array -> array[0]).toList());
    }
}
