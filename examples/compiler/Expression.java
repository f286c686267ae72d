/** Integer arithmetic on one variable, x. */
sealed interface Expression {
    /** The interpreter, which has 64 bits where compiled code has 32. */
    long evaluate(long x);

    record Constant(int value) implements Expression {
        @Override
        public long evaluate(long x) {
            return value;
        }
    }

    record Variable() implements Expression {
        @Override
        public long evaluate(long x) {
            return x;
        }
    }

    record Binary(char operator, Expression left, Expression right) implements Expression {
        @Override
        public long evaluate(long x) {
            long a = left.evaluate(x);
            long b = right.evaluate(x);
            return switch (operator) {
                case '+' -> Math.addExact(a, b);
                case '-' -> Math.subtractExact(a, b);
                case '*' -> Math.multiplyExact(a, b);
                default -> a / b;
            };
        }
    }
}
