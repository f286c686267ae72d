package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.DeoptimizationException;
import dev.sunda.DeoptimizationReason;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.KernelStatistics;
import dev.sunda.MethodAbi;
import dev.sunda.MethodOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The original's protocols for deoptimization and allocation, in HSAIL. */
class DeoptimizationTest extends OnEveryDevice {
    /** Two {@code $s} registers, one {@code $d} register and one stack slot. */
    private static final int FRAME = 2 | 1 << 8 | 1 << 16;

    private static final MethodOptions LOOK_UP = MethodOptions.DEFAULT.withOopMap(FRAME, 2, 100, 0b01);

    static final class Cell {
        Cell partner;
        int value;
    }

    static void lookUp(int[] out, int[] runs, int[] keys, int[] table, int id) {
        runs[id]++;
        try {
            out[id] = table[keys[id]];
        } catch (ArrayIndexOutOfBoundsException e) {
            out[id] = -keys[id];
        }
    }

    static void pair(Cell cell) {
        Cell partner = new Cell();
        partner.value = cell.value + 1;
        cell.partner = partner;
    }

    private Kernel lookUpKernel(String poll, int reason) {
        return compile("lookUp", Graal.deoptimizing(4, poll, """
                cvt_s64_s32 $d4, $s0;
                mad_s64 $d1, $d4, 4, $d1;
                ld_global_s32 $s2, [$d1 + 16];
                add_s32 $s2, $s2, 1;
                st_global_s32 $s2, [$d1 + 16];
                mad_s64 $d2, $d4, 4, $d2;
                ld_global_s32 $s1, [$d2 + 16];
                ld_global_s32 $s2, [$d3 + 12];
                mov_b32 $s32, %d;
                mov_b32 $s33, 100;
                cmp_ge_b1_u32 $c0, $s1, $s2;
                cbr $c0, @L_Deopt;
                cvt_s64_s32 $d5, $s1;
                mad_s64 $d3, $d5, 4, $d3;
                ld_global_s32 $s2, [$d3 + 16];
                mad_s64 $d0, $d4, 4, $d0;
                st_global_s32 $s2, [$d0 + 16];
                ret;
                """.formatted(reason)));
    }

    /** Allocates with refill, and leaves before it stores the partner of an odd cell. */
    private Kernel pairKernel() {
        return compile("pair", Graal.deoptimizing(1, Graal.POLL, """
                cvt_u64_u32 $d1, $s0;
                mad_u64 $d0, $d1, 8, $d0;
                ld_global_u64 $d0, [$d0 + 16];
                %s
                st_global_u32 %d, [$d4 + {CLASS_ID}];
                ld_global_s32 $s1, [$d0 + %d];
                add_s32 $s1, $s1, 1;
                st_global_s32 $s1, [$d4 + %<d];
                st_spill_u64 $d4, [%%spillseg][0];
                mov_b32 $s32, -19;
                mov_b32 $s33, 300;
                and_b32 $s2, $s0, 1;
                cmp_ne_b1_s32 $c0, $s2, 0;
                cbr $c0, @L_Deopt;
                st_global_u64 $d4, [$d0 + %d];
                ret;
                """.formatted(
                        Graal.ALLOCATE,
                        MethodAbi.classId(Cell.class),
                        Graal.offset(Cell.class, "value"),
                        Graal.offset(Cell.class, "partner"))));
    }

    private Kernel compile(String method, String text) {
        program.close();
        program = device.load(text);
        return program.kernel("run", Graal.method(DeoptimizationTest.class, method));
    }

    private static Object[] lookUpArguments(int... keys) {
        return new Object[] {new int[keys.length], new int[keys.length], keys, new int[] {10, 11, 12}};
    }

    @ParameterizedTest
    @CsvSource({"1, false", "1000, false", "900000, false", "1, true", "1000, true", "900000, true"})
    void everyWorkItemRunsOnce(int failures, boolean standsBack) {
        int scale = device.isGpu() && failures > 1 ? 20 : 1;
        int items = 1_000_000 / scale;
        int[] keys = IntStream.range(0, items).map(i -> i % 3).toArray();
        IntStream.range(0, failures / scale).forEach(i -> keys[(int) (i * 7919L % items)] = 3 + i);
        Object[] expected = lookUpArguments(keys);
        for (int i = 0; i < items; i++) {
            lookUp((int[]) expected[0], (int[]) expected[1], keys, (int[]) expected[3], i);
        }

        Kernel kernel = lookUpKernel(standsBack ? Graal.OPAQUE_POLL : Graal.POLL, -27)
                .with(LOOK_UP.withHandler(frame -> ((int[]) frame.getObject(0))[frame.getInt(0)] -= frame.getInt(1)));
        Object[] actual = lookUpArguments(keys);
        kernel.launch(Grid.covering(items), actual);
        assertArrayEquals(expected, actual);
        assertEquals(new KernelStatistics(1, failures / scale, 0, 0), kernel.statistics());
    }

    @ParameterizedTest
    @CsvSource({
        "NULL_CHECK, java.lang.NullPointerException",
        "BOUNDS_CHECK, java.lang.ArrayIndexOutOfBoundsException",
        "CLASS_CAST, java.lang.ClassCastException",
        "ARRAY_STORE, java.lang.ArrayStoreException",
        "ARITHMETIC, java.lang.ArithmeticException",
        "UNREACHED_CODE, dev.sunda.DeoptimizationException"
    })
    void withNoHandlerTheLowestFailureIsThrown(DeoptimizationReason reason, Class<? extends Throwable> thrown) {
        Kernel kernel = lookUpKernel(Graal.POLL, reason.code());
        Object[] args = lookUpArguments(0, 1, 9, 2, -1);
        assertMentions(
                assertThrows(thrown, () -> kernel.launch(Grid.covering(5), args))
                        .getMessage(),
                "work-item 2 ");
        assertArrayEquals(new int[] {10, 11, 0, 12, 0}, (int[]) args[0]);
    }

    @Test
    void aHandlerThatThrowsStopsNoOther() {
        List<Integer> seen = new ArrayList<>();
        Kernel kernel = lookUpKernel(Graal.POLL, -19).with(LOOK_UP.withHandler(frame -> {
            seen.add(frame.workItem());
            assertThrows(IllegalArgumentException.class, () -> frame.getLong(0));
            assertThrows(IllegalArgumentException.class, () -> frame.getStackObject(0));
            throw frame.toException();
        }));
        Object[] args = lookUpArguments(0, 7, 7, 0, 7);
        assertEquals(
                1,
                assertThrows(DeoptimizationException.class, () -> kernel.launch(Grid.covering(5), args))
                        .workItem());
        assertEquals(List.of(1, 2, 4), seen);
    }

    @Test
    void aSiteThatTheMapLacksIsAnError() {
        Kernel kernel = lookUpKernel(Graal.POLL, -27)
                .with(LOOK_UP.withOopMap(FRAME, 2, 5, 0).withHandler(frame -> {}));
        Exception e =
                assertThrows(IllegalStateException.class, () -> kernel.launch(Grid.covering(1), lookUpArguments(7)));
        assertMentions(e.getMessage(), "oop map", "deopt id 100");
        assertRefused(() -> LOOK_UP.withOopMap(FRAME, 3), "2 words");
    }

    @ParameterizedTest
    @CsvSource({"32, true", "8, false", "0, false"})
    void savedReferencesOutliveCollections(int bytesPerWorkitem, boolean isEnough) {
        Cell[] cells = new Cell[20_000];
        for (int i = 0; i < cells.length; i++) {
            cells[i] = new Cell();
            cells[i].value = 3 * i;
        }
        MethodOptions options = MethodOptions.DEFAULT.withOopMap(FRAME, 2, 200, 0b01, 300, 0b11);
        Kernel kernel = pairKernel()
                .with(options.withAllocation(4, bytesPerWorkitem).withHandler(frame -> {
                    if (frame.workItem() % 10_000 == 1) {
                        System.gc();
                    }
                    Cell cell = (Cell) frame.getObject(0);
                    assertSame(cells[frame.workItem()], cell);
                    if (frame.reason() == DeoptimizationReason.RUNTIME_CONSTRAINT) {
                        pair(cell);
                    } else {
                        cell.partner = (Cell) frame.getStackObject(0);
                    }
                }));
        kernel.launch(Grid.covering(cells.length), (Object) cells);
        for (Cell cell : cells) {
            int found = cell.partner.value;
            pair(cell);
            assertEquals(cell.partner.value, found);
        }
        KernelStatistics totals = kernel.statistics();
        assertEquals(isEnough, totals.deoptimizations() == cells.length / 2);
        assertEquals(isEnough, totals.bytesAllocated() == 32 * cells.length);
        assertEquals(bytesPerWorkitem > 0, totals.tlabOverflows() > 0);
        assertRefused(() -> kernel.launch(Grid.covering(cells.length + 1), (Object) cells), "more work-items");
    }
}
