package dev.sunda.test;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.CompilerToGPU;
import dev.sunda.DeoptimizationException;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.KernelCompileException;
import dev.sunda.MethodAbi;
import java.nio.ByteBuffer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Graal's PTX, and its HSAIL from before there was deoptimization. */
class GraalOutputTest extends OnEveryDevice {
    private static final String TWICE =
            Graal.hsail("instance method HotSpotMethod<A$$Lambda.run(long[], int)>", 2, "", """
            ld_global_s32 $s1, [$d1 + 12];
            cmp_ge_b1_u32 $c0, $s0, $s1;
            cbr $c0, @L2;
            cvt_s64_s32 $d0, $s0;
            mad_s64 $d1, $d0, 8, $d1;
            ld_global_s64 $d0, [$d1 + 16];
            add_s64 $d0, $d0, $d0;
            st_global_s64 $d0, [$d1 + 16];
            @L1:
            ret;
            @L2:
            mov_b32 $s0, -27;
            brn @L1;
            """);

    private static final long[] LONGS = {0, 1, -1, 33, 65, (1 << 24) + 3, Long.MIN_VALUE, Long.MAX_VALUE};
    private static final double[] DOUBLES = {0.1, -2.9, 1e-42, 3e10, -1e300, Double.NaN};

    static int shifts(long a, int count) {
        return (int) (a >>> count) << count;
    }

    static float floats(long a, float b) {
        return (float) a * b / 0.3f;
    }

    static long casts(double a) {
        return (int) (double) (float) a + (long) Math.min(a, Double.POSITIVE_INFINITY);
    }

    static int quotient(byte[] a, int index, short divisor) {
        return a[index] / divisor;
    }

    /** The result's pointer is in {@code %r9}. */
    private static String ptx(String name, String parameters, String body) {
        return """
                .version 3.0
                .target sm_30
                .entry %s (%s, .param .u64 param0) {
                .reg .s32 %%r0; .reg .s32 %%r1; .reg .s64 %%r2; .reg .s64 %%r3; .reg .f32 %%r4; .reg .f32 %%r5;
                .reg .f64 %%r6; .reg .f64 %%r7; .reg .u64 %%r8; .reg .u64 %%r9; .reg .pred %%p<1>;
                ld.param.u64 %%r9, [param0 + 0];
                %s
                }
                """.formatted(name, parameters, body);
    }

    private Kernel compile(String name, String parameters, String body) {
        program.close();
        program = device.load(ptx(name, parameters, body));
        return program.kernel(name, Graal.method(GraalOutputTest.class, name));
    }

    @Test
    void shiftCountsWrap() {
        Kernel kernel = compile("shifts", ".param .s64 param1, .param .s32 param2", """
                ld.param.s64 %r2, [param1 + 0]; ld.param.s32 %r0, [param2 + 0];
                shr.u32 %r3, %r2, %r0; and.b32 %r1, %r3,0xFFFFFFFF; shl.b32 %r1, %r1, %r0;
                st.global.s32 [%r9 + 0], %r1; ret;""");
        for (long a : LONGS) {
            for (long count : LONGS) {
                assertEquals(shifts(a, (int) count), kernel.launch(Grid.covering(1), a, (int) count));
            }
        }
        assertRefused(() -> program.kernel("shifts"), "Graal's style", "Method");
    }

    @Test
    void floatsRoundToNearest() {
        Kernel kernel = compile("floats", ".param .s64 param1, .param .s32 param2", """
                ld.param.s64 %r2, [param1 + 0]; ld.param.f32 %r5, [param2 + 0];
                cvt.rz.f32.s64 %r4, %r2; mul.lo.f32 %r4, %r4, %r5; div.f32 %r4, %r4,0.3;
                st.global.f32 [%r9 + 0], %r4; ret;""");
        for (long a : LONGS) {
            for (double b : DOUBLES) {
                assertEquals(floats(a, (float) b), kernel.launch(ONE, a, (float) b));
            }
        }
    }

    @Test
    void castsSaturate() {
        Kernel kernel = compile("casts", ".param .f64 param1", """
                ld.param.f64 %r6, [param1 + 0];
                cvt.rz.f32.f64 %r4, %r6; cvt.rz.f64.f32 %r7, %r4; cvt.s32.f64 %r0, %r7; cvt.s64.s32 %r2, %r0;
                setp.lt.f64 %p0, %r6, -Infinity; @%p0 mov.f64 %r6, NaN;
                cvt.s64.f64 %r3, %r6; add.s64 %r2, %r2, %r3;
                st.global.s64 [%r9 + 0], %r2; ret;""");
        for (double a : DOUBLES) {
            assertEquals(casts(a), kernel.launch(ONE, a));
        }
    }

    @Test
    void failedChecksThrow() {
        Kernel kernel = compile("quotient", ".param .u64 param1, .param .s32 param2, .param .s16 param3", """
                ld.param.u64 %r8, [param1 + 0]; ld.param.s32 %r0, [param2 + 0];
                ld.global.s32 %r1, [%r8 + 12]; setp.ge.s32 %p0, %r0, %r1; @%p0 bra L1;
                cvt.s64.s32 %r2, %r0; add.s64 %r2, %r8, %r2; ld.global.b8 %r0, [%r2 + 16];
                ld.param.s16 %r1, [param3 + 0]; div.s32 %r0, %r0, %r1;
                st.global.s32 [%r9 + 0], %r0; ret;
                L1: exit;""");
        byte[] bytes = {1, -100};
        assertEquals(quotient(bytes, 1, (short) -7), kernel.launch(ONE, bytes, 1, (byte) -7));
        assertThrows(ArithmeticException.class, () -> kernel.launch(ONE, bytes, 1, (short) 0));
        assertThrows(DeoptimizationException.class, () -> kernel.launch(ONE, bytes, 2, (short) 1));
    }

    @Test
    void theBridgeTakesAMethod() {
        byte[] code = ptx("casts", ".param .f64 param1", "st.global.s64 [%r9 + 0], 42; ret;")
                .getBytes(UTF_8);
        assertRefused(() -> CompilerToGPU.generateKernel(code, "casts"), "generateMethodKernel");
        long kernel = CompilerToGPU.generateMethodKernel(code, "casts", Graal.method(GraalOutputTest.class, "casts"));
        assertEquals(42L, CompilerToGPU.executeKernel0(kernel, 1, new Object[] {1.0}));
        assertEquals(42L, CompilerToGPU.executeParallel(kernel, 2, 2, 2, new Object[] {1.0}));
        assertEquals(2, CompilerToGPU.statistics(kernel).dispatches());
        CompilerToGPU.disposeKernel(kernel);
        assertThrows(IllegalStateException.class, () -> CompilerToGPU.executeKernel0(kernel, 1, new Object[] {1.0}));
        assertThrows(IllegalStateException.class, () -> CompilerToGPU.disposeKernel(kernel));
    }

    @ParameterizedTest
    @ValueSource(ints = {32, 100_001})
    void theCommentChoosesTheConvention(int length) {
        long kernel = CompilerToGPU.generateKernel(TWICE.getBytes(UTF_8), "&run");
        long[] numbers = LongStream.range(0, length).toArray();
        Object[] args = {this, numbers};
        CompilerToGPU.executeKernel0(kernel, length, args);
        assertArrayEquals(LongStream.range(0, length).map(n -> 2 * n).toArray(), numbers);
        Exception e = assertThrows(
                ArrayIndexOutOfBoundsException.class, () -> CompilerToGPU.executeKernel0(kernel, 2 * length, args));
        assertMentions(e.getMessage(), "work-item " + length + " ");

        ByteBuffer own = Fixtures.direct(24).putInt(MethodAbi.ARRAY_LENGTH, 1).putLong(MethodAbi.ARRAY_DATA, 21);
        CompilerToGPU.executeKernel0(kernel, 1, new Object[] {0L, own});
        assertEquals(42, own.getLong(MethodAbi.ARRAY_DATA));
        CompilerToGPU.deviceDetach();
        assertThrows(IllegalStateException.class, () -> CompilerToGPU.executeKernel0(kernel, 1, args));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mov_b64 $d1, 0x7f12345678; ld_global_u64 $d1, [$d1];",
                "ld_global_u32 $d1, [$d0 + 8]; shl_u64 $d1, $d1, 3; ld_global_s64 $d1, [$d1 + 224];"
            })
    void hotSpotsOwnMemoryIsRefused(String body) {
        program.close();
        program = device.load(Graal.hsail("static method HotSpotMethod<A.run(Object[], int)>", 1, "", body + "ret;"));
        Kernel kernel = program.kernel("run");
        Exception e = assertThrows(KernelCompileException.class, () -> kernel.launch(ONE, (Object) new String[1]));
        assertMentions(e.getMessage(), "HotSpot", "line 6");
    }
}
