import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CompiledExpressionTest {
    @Test
    void onlyWhatOverflowsIsInterpreted() throws NoSuchMethodException {
        int[] inputs = IntStream.range(-50_000, 50_000).toArray();
        long[] expected =
                Arrays.stream(inputs).mapToLong(x -> ((long) x * x - 7) / 3 + x).toArray();
        try (var compiled = new CompiledExpression(Parser.parse("(x * x - 7) / 3 + x"))) {
            assertArrayEquals(expected, compiled.apply(inputs));
            long overflows = Arrays.stream(inputs)
                    .filter(x -> (long) x * x > Integer.MAX_VALUE)
                    .count();
            assertEquals(overflows, compiled.deoptimizations());
        }
    }

    @Test
    void theInterpreterThrowsForADivisionByZero() throws NoSuchMethodException {
        try (var compiled = new CompiledExpression(Parser.parse("12 / x"))) {
            assertArrayEquals(new long[] {4, -6}, compiled.apply(3, -2));
            assertThrows(ArithmeticException.class, () -> compiled.apply(3, 0));
        }
    }

    @Test
    void malformedExpressionsAreRefused() {
        for (String text : new String[] {"", "x +", "(x", "x y"}) {
            assertThrows(IllegalArgumentException.class, () -> Parser.parse(text));
        }
    }
}
