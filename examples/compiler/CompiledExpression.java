import dev.sunda.CompilerToGPU;
import dev.sunda.DeoptimizedFrame;
import dev.sunda.MethodOptions;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** A compiler in Graal's style: it installs a method's code through the bridge, and finishes what that gives up on. */
public final class CompiledExpression implements AutoCloseable {
    static {
        // As a compiler inside a JDK would. Without this line, Sunda takes the library from its jar.
        System.loadLibrary("sunda");
        CompilerToGPU.deviceInit();
    }

    private final Expression expression;
    private final long kernel;

    CompiledExpression(Expression expression) throws NoSuchMethodException {
        this.expression = expression;
        byte[] code = PtxBackend.compile(expression).getBytes(StandardCharsets.US_ASCII);
        Method method = CompiledExpression.class.getDeclaredMethod("map", int[].class, long[].class);
        MethodOptions options =
                MethodOptions.DEFAULT.withOopMap(PtxBackend.OOP_MAP).withHandler(this::interpret);
        kernel = CompilerToGPU.generateMethodKernel(code, PtxBackend.KERNEL, method, options);
    }

    /** Takes an expression, and prints its values for a few inputs. */
    public static void main(String[] args) throws NoSuchMethodException {
        int[] inputs = {1, 10, 1_000, 100_000};
        try (CompiledExpression compiled = new CompiledExpression(Parser.parse(args[0]))) {
            System.out.println("x = " + Arrays.toString(inputs));
            System.out.println(args[0] + " = " + Arrays.toString(compiled.apply(inputs)));
            System.out.println("Work-items that the interpreter finished: " + compiled.deoptimizations());
        }
    }

    /** The method that the kernel is the code of. Only its signature is used. */
    private static native void map(int[] inputs, long[] results);

    long[] apply(int... inputs) {
        long[] results = new long[inputs.length];
        CompilerToGPU.executeKernel0(kernel, inputs.length, new Object[] {inputs, results});
        return results;
    }

    private void interpret(DeoptimizedFrame frame) {
        long[] results = (long[]) frame.getObject(0);
        results[frame.workItem()] = expression.evaluate(frame.getInt(0));
    }

    long deoptimizations() {
        return CompilerToGPU.statistics(kernel).deoptimizations();
    }

    @Override
    public void close() {
        CompilerToGPU.disposeKernel(kernel);
    }
}
