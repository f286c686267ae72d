package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sunda.Grid;
import dev.sunda.Program;
import java.util.Locale;
import java.util.Random;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** libdevice's functions stay within the errors that CUDA documents for them. */
class MathsTest extends OnEveryDevice {
    private static final String MATHS = Fixtures.resource("/maths.ptx");
    private static final int COUNT = 1 << 14;
    private static final double[] EDGES = {
        0,
        Double.MIN_VALUE,
        Float.MIN_VALUE,
        Float.MIN_NORMAL,
        0.5,
        1,
        2,
        3,
        Math.PI,
        88.8,
        709.9,
        Float.MAX_VALUE,
        Double.MAX_VALUE,
        Double.POSITIVE_INFINITY,
        Double.NaN
    };

    /** Each has its largest error in units in the last place, for floats and for doubles. */
    enum Function {
        SIN(2, 2, StrictMath::sin),
        COS(2, 2, StrictMath::cos),
        TAN(4, 2, StrictMath::tan),
        ASIN(2, 2, StrictMath::asin),
        ACOS(2, 2, StrictMath::acos),
        EXP(2, 1, StrictMath::exp),
        EXPM1(1, 1, StrictMath::expm1),
        LOG(1, 1, StrictMath::log),
        LOG1P(1, 1, StrictMath::log1p),
        SINH(3, 2, StrictMath::sinh),
        TANH(2, 1, StrictMath::tanh),
        SQRT(0, 0, StrictMath::sqrt),
        CBRT(1, 1, StrictMath::cbrt),
        ATAN2(3, 2, StrictMath::atan2),
        HYPOT(3, 2, StrictMath::hypot),
        POW(4, 2, MathsTest::pow),
        REMAINDER(0, 0, StrictMath::IEEEremainder);

        final int floatUlps;
        final int doubleUlps;
        final DoubleBinaryOperator reference;

        Function(int floatUlps, int doubleUlps, DoubleUnaryOperator reference) {
            this(floatUlps, doubleUlps, (x, y) -> reference.applyAsDouble(x));
        }

        Function(int floatUlps, int doubleUlps, DoubleBinaryOperator reference) {
            this.floatUlps = floatUlps;
            // StrictMath may be a unit off too, except where it is exact.
            this.doubleUlps = doubleUlps + Integer.signum(doubleUlps);
            this.reference = reference;
        }
    }

    /** C, unlike Java, gives 1 for every power of 1 and for infinite powers of -1. */
    private static double pow(double x, double y) {
        return x == 1 || x == -1 && Double.isInfinite(y) ? 1 : StrictMath.pow(x, y);
    }

    /** The signed edges, each repeated {@code period} times so that two arrays hold all pairs; then random values. */
    private static double[] operands(int period) {
        Random random = new Random(period);
        int edges = 2 * EDGES.length;
        double[] values = new double[COUNT];
        for (int i = 0; i < COUNT; i++) {
            int edge = i / period % edges;
            int range = i % 4 == 0 ? 200 : 8;
            values[i] = i < edges * edges
                    ? EDGES[edge / 2] * (edge % 2 == 0 ? 1 : -1)
                    : Math.scalb(random.nextDouble(-1, 1), random.nextInt(-range, range));
        }
        return values;
    }

    private static float[] narrow(double[] values) {
        float[] floats = new float[values.length];
        for (int i = 0; i < values.length; i++) {
            floats[i] = (float) values[i];
        }
        return floats;
    }

    /** An infinity passes where the tolerance reaches past the largest number. */
    private static void assertClose(double x, double y, double got, double want, double tolerance) {
        boolean close = Double.compare(got, want) == 0
                || Double.isFinite(want) && got >= want - tolerance && got <= want + tolerance;
        assertTrue(close, () -> "(" + x + ", " + y + ") gave " + got + ", not " + want);
    }

    @ParameterizedTest
    @EnumSource
    void agreesWithStrictMath(Function function) {
        double[] xs = operands(1);
        double[] ys = operands(2 * EDGES.length);
        double[] doubles = xs.clone();
        float[] floats = narrow(xs);
        try (Program maths = device.load(MATHS)) {
            String name = function.name().toLowerCase(Locale.ROOT);
            maths.kernel(name + "_double").launch(Grid.covering(COUNT), doubles, ys);
            maths.kernel(name + "_float").launch(Grid.covering(COUNT), floats, narrow(ys));
        }
        for (int i = 0; i < COUNT; i++) {
            double wide = function.reference.applyAsDouble(xs[i], ys[i]);
            assertClose(xs[i], ys[i], doubles[i], wide, function.doubleUlps * Math.ulp(wide));
            float x = (float) xs[i];
            float y = (float) ys[i];
            float narrow = (float) function.reference.applyAsDouble(x, y);
            assertClose(x, y, floats[i], narrow, function.floatUlps * Math.ulp(narrow));
        }
    }
}
