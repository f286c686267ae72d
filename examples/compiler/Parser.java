import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Reads numbers, x, the operators + - * / and parentheses. */
final class Parser {
    private static final Pattern TOKEN = Pattern.compile("\\d+|\\S");

    private final Deque<String> tokens = new ArrayDeque<>();

    private Parser(String text) {
        TOKEN.matcher(text).results().forEach(token -> tokens.add(token.group()));
        tokens.add("the end");
    }

    static Expression parse(String text) {
        Parser parser = new Parser(text);
        return parser.sumUntil("the end");
    }

    private Expression sumUntil(String closer) {
        Expression sum = chain("+-", () -> chain("*/", this::operand));
        if (!tokens.peek().equals(closer)) {
            throw new IllegalArgumentException("expected " + closer + ", found " + tokens.peek());
        }
        tokens.remove();
        return sum;
    }

    private Expression chain(String operators, Supplier<Expression> operand) {
        Expression left = operand.get();
        while (operators.contains(tokens.peek())) {
            left = new Expression.Binary(tokens.remove().charAt(0), left, operand.get());
        }
        return left;
    }

    private Expression operand() {
        String token = tokens.remove();
        if (token.matches("\\d+")) {
            return new Expression.Constant(Integer.parseInt(token));
        }
        return switch (token) {
            case "x" -> new Expression.Variable();
            case "(" -> sumUntil(")");
            default -> throw new IllegalArgumentException("expected a number, x or (, found " + token);
        };
    }
}
