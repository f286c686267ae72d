package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.ArraySlice;
import dev.sunda.DeviceBuffer;
import dev.sunda.Grid;
import dev.sunda.KernelName;
import dev.sunda.KernelParameter;
import dev.sunda.KernelParameter.Kind;
import dev.sunda.Program;
import java.nio.FloatBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TypedKernelTest extends OnEveryDevice {
    private Program cpp;

    @BeforeEach
    void loadCpp() {
        cpp = device.load(TypedKernelTest.class, "/typed.ptx");
    }

    @AfterEach
    void closeCpp() {
        cpp.close();
    }

    interface Blas {
        void saxpy(Grid grid, int n, float a, float[] x, float[] y);

        void saxpy(Grid grid, int n, float a, DeviceBuffer x, ArraySlice<float[]> y);

        void saxpy(Grid grid, int n, float a, FloatBuffer x, Object y);

        default void saxpy(float a, float[] x, float... y) {
            saxpy(Grid.covering(x.length), x.length, a, x, y);
        }

        @Override
        String toString();
    }

    /** Public, which default methods are called differently for. */
    public interface Library extends Blas {
        void scale(Grid grid, float[] values, float factor);

        void scale(Grid grid, double[] values, double factor);

        @KernelName("lib::sum")
        long total(Grid grid, int[] values);

        /** Launches a thread for each value. */
        default long total(int[] values) {
            return total(Grid.covering(values.length), values);
        }
    }

    @Test
    void methodsAreKernels() {
        for (Blas blas : List.of(program.bind(Blas.class), cpp.bind(Blas.class))) {
            float[] y = {10, 20, 30};
            blas.saxpy(2, new float[] {1, 2, 3}, y);
            try (DeviceBuffer x = device.upload(new float[] {5})) {
                blas.saxpy(ONE, 1, 1, x, ArraySlice.of(y, 2, 1));
            }
            blas.saxpy(ONE, 1, 1, Fixtures.direct(4).asFloatBuffer().put(0, 7), y);
            assertArrayEquals(new float[] {19, 24, 41}, y);
        }
    }

    @Test
    void overloadsChooseTemplateInstancesAndResultsComeBack() {
        Library library = cpp.bind(Library.class);
        float[] floats = {2};
        double[] doubles = {3};
        library.scale(ONE, floats, 2);
        library.scale(ONE, doubles, 3);
        assertEquals(4, floats[0]);
        assertEquals(9, doubles[0]);
        assertEquals(2L * Integer.MAX_VALUE, library.total(new int[] {Integer.MAX_VALUE, Integer.MAX_VALUE}));
    }

    @Test
    void aBindingIsAnOrdinaryObjectThatEndsWithItsProgram() {
        Blas blas = program.bind(Blas.class);
        assertEquals(blas, blas);
        assertNotEquals(blas, program.bind(Blas.class));
        assertEquals(System.identityHashCode(blas), blas.hashCode());
        assertMentions(blas.toString(), "Blas");
        program.close();
        assertThrows(IllegalStateException.class, () -> blas.saxpy(1, new float[1], new float[1]));
    }

    @Test
    void aMethodMayTakeADeadline() {
        interface Endless {
            void endless(Duration timeout, Grid grid, int[] started);
        }
        assumeCpu();
        Endless kernels = program.bind(Endless.class);
        assertThrows(CancellationException.class, () -> kernels.endless(Duration.ofMillis(5), ONE, new int[1]));
    }

    @Test
    void aMethodThatDoesNotFitIsRefusedWhenItIsBound() {
        interface Doubles {
            void saxpy(Grid grid, int n, float a, double[] x, float[] y);
        }
        interface DoubleSlices {
            void saxpy(Grid grid, int n, float a, float[] x, ArraySlice<double[]> y);
        }
        interface TooFew {
            void saxpy(Grid grid, int n);
        }
        interface NoGrid {
            void mark(int[] out);
        }
        interface Absent {
            void daxpy(Grid grid);
        }
        interface Text {
            void mark(Grid grid, String out);
        }
        interface WrongResult {
            float mark(Grid grid);
        }
        interface ArrayResult {
            int[] mark(Grid grid);
        }
        assertRefused(() -> cpp.bind(Doubles.class), "Doubles.saxpy", "parameter 2", "float const*", "double[]");
        assertRefused(() -> cpp.bind(DoubleSlices.class), "parameter 3", "double[]");
        assertRefused(() -> cpp.bind(TooFew.class), "4 parameters");
        assertRefused(() -> cpp.bind(NoGrid.class), "must be a Grid");
        assertRefused(() -> cpp.bind(Absent.class), "no kernel \"daxpy\"", "lib::scale<float>");
        assertRefused(() -> cpp.bind(Text.class), "java.lang.String");
        assertRefused(() -> cpp.bind(WrongResult.class), "int*", "float[]");
        assertRefused(() -> cpp.bind(ArrayResult.class), "void or a primitive");
        assertRefused(() -> cpp.bind(String.class), "not an interface");
    }

    @Test
    void aCppKernelIsFoundByItsPlainName() {
        assertEquals(1, cpp.kernel("mark()I").launch(ONE));
        assertEquals(2, cpp.kernel("lib::mark()I").launch(ONE));
        float[] values = {1};
        for (String name : List.of("scale<float>", "lib::scale<float>", "scale([FF)V", "_ZN3lib5scaleIfEEvPT_S1_")) {
            cpp.kernel(name).launch(ONE, values, 2f);
        }
        assertEquals(16, values[0]);
        assertRefused(() -> cpp.kernel("scale"), "lib::scale<float>(float*, float)", "lib::scale<double>(");
    }

    @Test
    void cppTypesCheckTheArguments() {
        float[] y = {0};
        assertRefused(
                () -> cpp.kernel("saxpy").launch(ONE, 1, 2f, new double[1], y),
                "parameter 2 (`saxpy_param_2`) of kernel `saxpy` is declared as `float const*`, and cannot be double[1]");
        try (DeviceBuffer ints = device.upload(new int[1]);
                DeviceBuffer untyped = device.allocate(4)) {
            assertRefused(() -> cpp.kernel("saxpy").launch(ONE, 1, 2f, ints, y), "int[1]");
            cpp.kernel("saxpy").launch(ONE, 1, 2f, untyped, y);
        }
        cpp.kernel("saxpy").launch(ONE, 1, 2f, Fixtures.direct(4).putFloat(0, 3), y);
        assertEquals(6, y[0]);

        float[] vector = {1, 2, 3, 4};
        byte[] pair = {1, 0, 0, 0, 2, 0, 0, 0};
        int[] anything = new int[1];
        cpp.kernel("assorted").launch(ONE, vector, anything, pair, 0, null);
        assertEquals(6, Float.intBitsToFloat(anything[0]));
        assertRefused(() -> cpp.kernel("assorted").launch(ONE, new int[4], anything, pair, 0, null), "float4");
        assertRefused(() -> cpp.kernel("assorted").launch(ONE, vector, anything, pair, y, null), "long long");
        assertRefused(() -> cpp.kernel("assorted").launch(ONE, vector, anything, pair, 0, 0), "int*");
    }

    @Test
    void kernelsListTheirParameters() {
        assertEquals(
                List.of(
                        new KernelParameter("saxpy_param_0", Kind.INTEGER, 4, Optional.of("int"), false),
                        new KernelParameter("saxpy_param_1", Kind.FLOAT, 4, Optional.of("float"), false),
                        new KernelParameter("saxpy_param_2", Kind.POINTER, 8, Optional.of("float const*"), false),
                        new KernelParameter("saxpy_param_3", Kind.POINTER, 8, Optional.of("float*"), true)),
                cpp.kernel("saxpy").parameters());
        assertEquals(
                new KernelParameter("sum_scaled_param_1", Kind.STRUCT, 16, Optional.empty(), false),
                kernel("sum_scaled").parameters().get(1));
        assertEquals(3, kernel("dot([F[FI)F").parameters().size());
    }
}
