package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.ArraySlice;
import dev.sunda.Grid;
import dev.sunda.KernelFaultException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Slices of arrays, and memory segments, which tests that are compiled for Java 17 reach by reflection. */
class SliceTest extends OnEveryDevice {
    @Test
    void aSliceIsAllThatTheKernelReaches() {
        int[] values = {9, 9, 9, 9, 9};
        kernel("number").launch(Grid.of(1).withBlock(3), ArraySlice.of(values, 1, 3));
        assertArrayEquals(new int[] {9, 0, 1, 2, 9}, values);

        assumeCpu();
        for (long index : new long[] {-1, 3}) {
            assertThrows(KernelFaultException.class, () -> kernel("store_at")
                    .launch(ONE, ArraySlice.of(values, 1, 3), index, null));
        }
        assertArrayEquals(new int[] {9, 0, 1, 2, 9}, values);
    }

    @Test
    void slicesOfEveryWidthStartAtTheirElement() {
        boolean[] flags = {false, false, true};
        assertEquals(true, kernel("exchange_boolean([ZZ)Z").launch(ONE, ArraySlice.of(flags, 1, 2), false));
        assertArrayEquals(new boolean[3], flags);
        short[] shorts = {1, 2, 3};
        assertEquals((short) 3, kernel("exchange_short([SS)S").launch(ONE, ArraySlice.of(shorts, 1, 2), (short) 7));
        double[] doubles = {1, 2, 3};
        assertEquals(3.0, kernel("exchange_double([DD)D").launch(ONE, ArraySlice.of(doubles, 1, 2), 7.0));
        assertArrayEquals(new double[] {1, 2, 7}, doubles);
    }

    @Test
    void oneArrayMayBeCutUp() {
        float[] both = {1, 2, 10, 20};
        kernel("saxpy").launch(Grid.covering(2), 2, 2f, ArraySlice.of(both, 0, 2), ArraySlice.of(both, 2, 2));
        assertArrayEquals(new float[] {1, 2, 12, 24}, both);
        assertEquals(2f + 24 + 288, kernel("dot([F[FI)F").launch(Grid.covering(3), ArraySlice.of(both, 1, 3), both, 3));

        int[] ints = new int[3];
        var same = kernel("store_both([I[I)Z");
        assertEquals(true, same.launch(ONE, ArraySlice.of(ints, 1, 2), ArraySlice.of(ints, 1, 2)));
        assertArrayEquals(new int[] {0, 1, 2}, ints);
        assertEquals(true, same.launch(ONE, ints, ArraySlice.of(ints, 0, 3)));
        assertRefused(() -> same.launch(ONE, ints, ArraySlice.of(ints, 1, 2)), "overlaps");
    }

    @Test
    void aSliceMustLieInAPrimitiveArray() {
        assertRefused(() -> ArraySlice.of(new int[3], 2, 2), "do not fit");
        assertRefused(() -> ArraySlice.of(new int[3], -1, 1), "do not fit");
        assertRefused(() -> ArraySlice.of(new int[3], 1, Integer.MAX_VALUE), "do not fit");
        assertRefused(() -> ArraySlice.of(new String[3], 0, 1), "primitives");
    }

    @Test
    void aNativeSegmentIsMemoryOfAnyType() throws Exception {
        Object segment;
        try (AutoCloseable arena = confinedArena()) {
            segment = foreign("Arena").getMethod("allocate", long.class).invoke(arena, 16);
            Object middle = slice(segment, 4, 8);
            kernel("number([I)V").launch(Grid.of(1).withBlock(2), middle);
            assertEquals(
                    1,
                    ((ByteBuffer) call(segment, "asByteBuffer"))
                            .order(ByteOrder.nativeOrder())
                            .getInt(8));
            if (!device.isGpu()) {
                assertThrows(
                        KernelFaultException.class, () -> kernel("store_at").launch(ONE, middle, 2L, null));
                Object readOnly = call(middle, "asReadOnly");
                assertThrows(KernelFaultException.class, () -> kernel("number").launch(ONE, readOnly));
            }
        }
        assertThrows(IllegalStateException.class, () -> kernel("number").launch(ONE, segment));
        assertEquals(
                true,
                kernel("is_null([I)Z")
                        .launch(ONE, foreign("MemorySegment").getField("NULL").get(null)));
    }

    @Test
    void aSegmentMayBeLargerThanABuffer(@TempDir Path folder) throws Exception {
        assumeCpu();
        long bytes = 3L << 30;
        try (AutoCloseable arena = confinedArena();
                RandomAccessFile sparse =
                        new RandomAccessFile(folder.resolve("sparse").toFile(), "rw")) {
            Object segment = FileChannel.class
                    .getMethod("map", FileChannel.MapMode.class, long.class, long.class, foreign("Arena"))
                    .invoke(sparse.getChannel(), FileChannel.MapMode.READ_WRITE, 0, bytes, arena);
            kernel("store_at").launch(ONE, segment, bytes / 4 - 1, null);
            assertEquals(7, ((ByteBuffer) call(slice(segment, bytes - 4, 4), "asByteBuffer")).get());
        }
    }

    @Test
    void aHeapSegmentIsASliceOfItsArray() throws Exception {
        int[] values = {9, 9, 9, 9};
        Object whole =
                foreign("MemorySegment").getMethod("ofArray", int[].class).invoke(null, values);
        kernel("number").launch(Grid.of(1).withBlock(2), slice(whole, 4, 8));
        assertArrayEquals(new int[] {9, 0, 1, 9}, values);
        assertRefused(() -> kernel("number").launch(ONE, slice(whole, 2, 8)), "cuts through");
        assertRefused(() -> kernel("number").launch(ONE, call(whole, "asReadOnly")), "read-only");
    }

    private static Class<?> foreign(String name) throws ClassNotFoundException {
        assumeTrue(Runtime.version().feature() >= 22, "MemorySegment came with Java 22");
        return Class.forName("java.lang.foreign." + name);
    }

    private static AutoCloseable confinedArena() throws ReflectiveOperationException {
        return (AutoCloseable) foreign("Arena").getMethod("ofConfined").invoke(null);
    }

    private static Object call(Object segment, String method) throws ReflectiveOperationException {
        return foreign("MemorySegment").getMethod(method).invoke(segment);
    }

    private static Object slice(Object segment, long offset, long bytes) throws ReflectiveOperationException {
        return foreign("MemorySegment")
                .getMethod("asSlice", long.class, long.class)
                .invoke(segment, offset, bytes);
    }
}
