package dev.sunda.bench;

import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.MethodOptions;
import dev.sunda.Program;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Compiled Java methods, each beside what it should be compared with. */
public class MethodBenchmark {
    private static final int NUMBERS = 10_000_000;
    private static final int BODIES = 8192;

    static final class Body {
        float x;
        float y;
        float vx;
        float vy;
        float mass;

        Body(int seed) {
            x = seed % 97;
            y = seed % 89;
            mass = 1 + seed % 5;
        }

        void accelerate(Body[] bodies) {
            float ax = 0;
            float ay = 0;
            for (Body other : bodies) {
                float dx = other.x - x;
                float dy = other.y - y;
                float square = dx * dx + dy * dy + 0.01f;
                float pull = other.mass / (square * (float) Math.sqrt(square));
                ax += dx * pull;
                ay += dy * pull;
            }
            vx += ax;
            vy += ay;
        }
    }

    static final class Node {
        Node next;
    }

    /** Ten million longs. */
    @State(Scope.Benchmark)
    public static class Numbers {
        final long[] in = LongStream.range(0, NUMBERS).toArray();
        final long[] out = new long[NUMBERS];
        Kernel twin;
        Kernel method;

        /** Compiles, and checks the method. */
        @Setup
        public void setUp() throws IOException, NoSuchMethodException {
            twin = load("kernels.ptx").kernel("increment");
            MethodOptions options = MethodOptions.DEFAULT.withOopMap(0, 1);
            method = method(load("increment.hsail"), "run", "increment", long[].class, long[].class, int.class)
                    .with(options.withHandler(frame -> increment(in, out, frame.workItem())));
            require(run(Long.MAX_VALUE) == Long.MAX_VALUE && out[NUMBERS - 1] == NUMBERS);
        }

        long run(long first) {
            in[0] = first;
            method.launch(Grid.covering(NUMBERS), in, out);
            return out[0];
        }
    }

    /** An array of objects. */
    @State(Scope.Benchmark)
    public static class Bodies {
        final Body[] all = IntStream.range(0, BODIES).mapToObj(Body::new).toArray(Body[]::new);
        Kernel kernel;

        /** Compiles, and checks the method. */
        @Setup
        public void setUp() throws IOException, NoSuchMethodException {
            kernel = method(load("kernels.ptx"), "accelerate", "accelerate", Body[].class);
            kernel.launch(Grid.covering(BODIES), (Object) all);
            Body twin = new Body(BODIES - 1);
            twin.accelerate(all);
            require(twin.vx == all[BODIES - 1].vx);
        }
    }

    /** A linked list, of which the kernel reads one node. */
    @State(Scope.Benchmark)
    public static class Chain {
        @Param({"10000", "100000", "1000000"})
        int nodes;

        Node first;
        Kernel kernel;

        /** Compiles, and links the nodes. */
        @Setup
        public void setUp() throws IOException, NoSuchMethodException {
            kernel = method(load("kernels.ptx"), "second", "second", Node.class);
            for (int i = 0; i < nodes; i++) {
                Node node = new Node();
                node.next = first;
                first = node;
            }
            require(kernel.launch(Grid.covering(1), first) == second(first));
        }
    }

    static void increment(long[] in, long[] out, int id) {
        out[id] = in[id] == Long.MAX_VALUE ? in[id] : in[id] + 1;
    }

    static void accelerate(Body[] bodies) {
        Arrays.stream(bodies).parallel().forEach(body -> body.accelerate(bodies));
    }

    static Node second(Node first) {
        return first.next;
    }

    /** Plain pointers, and no checks of the kernel's own. */
    @Benchmark
    public void arraysNative(Numbers numbers) {
        numbers.twin.launch(Grid.covering(NUMBERS), NUMBERS, numbers.in, numbers.out);
    }

    /** Headers, polls and checks. */
    @Benchmark
    public long arraysMethod(Numbers numbers) {
        return numbers.run(0);
    }

    /** The first work-item fails, which in Graal's runtime left all the others to one thread. */
    @Benchmark
    public long arraysDeoptimized(Numbers numbers) {
        return numbers.run(Long.MAX_VALUE);
    }

    /** A parallel stream. */
    @Benchmark
    public void bodiesJava(Bodies bodies) {
        accelerate(bodies.all);
    }

    /** With the image and the write-back. */
    @Benchmark
    public void bodiesMethod(Bodies bodies) {
        bodies.kernel.launch(Grid.covering(BODIES), (Object) bodies.all);
    }

    /** Next to nothing but the image and the write-back. */
    @Benchmark
    public Object image(Chain chain) {
        return chain.kernel.launch(Grid.covering(1), chain.first);
    }

    private static Program load(String file) throws IOException {
        return Device.cpu().load(Path.of("benches/methods", file));
    }

    private static Kernel method(Program program, String kernel, String name, Class<?>... types)
            throws NoSuchMethodException {
        return program.kernel(kernel, MethodBenchmark.class.getDeclaredMethod(name, types));
    }

    private static void require(boolean isRight) {
        if (!isRight) {
            throw new IllegalStateException("the kernel's result is wrong");
        }
    }
}
