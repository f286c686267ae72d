package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.DeoptimizationException;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.KernelFaultException;
import dev.sunda.KernelSource;
import dev.sunda.MethodAbi;
import dev.sunda.MethodOptions;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Object images, through the kernels of methods.cu. Each is compared with its method here. */
class ObjectTest extends OnEveryDevice {
    private static final String METHODS = Fixtures.resource("/methods.ptx");

    static final class Body {
        float x;
        float y;
        float vx;
        float vy;
        float mass;

        Body(int seed) {
            x = seed % 17;
            y = seed % 29;
            mass = 1 + seed % 5;
        }
    }

    static final class Node {
        Node next;
        int value;

        Node(Node next, int value) {
            this.next = next;
            this.value = value;
        }

        List<Integer> values() {
            return Stream.iterate(this, n -> n != null, n -> n.next)
                    .map(n -> n.value)
                    .toList();
        }
    }

    static final class Mixed {
        private boolean z;
        private byte b = Byte.MAX_VALUE;
        private char c = Character.MAX_VALUE;
        private short s = -1;
        private int i = -1;
        private long j = -1;
        private float f = 1.5f;
        private double d = -2.5;
        private Object o;

        void step() {
            z = !z;
            b++;
            c++;
            s++;
            i++;
            j++;
            f++;
            d++;
            o = this;
        }

        List<Object> state() {
            return List.of(z, b, c, s, i, j, f, d, o == this);
        }
    }

    record Scaler(int[] data, int factor) {
        void scale(int[][] rows) {
            for (int id = 0; id < data.length; id++) {
                data[id] *= factor;
                rows[id % rows.length][id / rows.length] += data.length;
            }
        }
    }

    /** The signatures of the kernels that have no twin. */
    abstract static class Signatures {
        static native void count(Node[] nodes, AtomicInteger total);

        static native int sum(ArrayList<?> list, int integerClass);

        static native void shout(String[] words);

        static native void chains(Node[] heads, int length, int nodeClass);

        static native void poke(Object target, int offset, long bits);

        static native void put(Object target, int offset, Object value);

        static native Object make(int classId, int length);

        static native void wait(AtomicInteger flag);
    }

    static void accelerate(Body[] bodies) {
        for (Body self : bodies) {
            float ax = 0;
            float ay = 0;
            for (Body other : bodies) {
                float dx = other.x - self.x;
                float dy = other.y - self.y;
                float square = dx * dx + dy * dy + 0.01f;
                float pull = other.mass / (square * (float) Math.sqrt(square));
                ax += dx * pull;
                ay += dy * pull;
            }
            self.vx += ax;
            self.vy += ay;
        }
    }

    static Node reverse(Node first) {
        Node last = null;
        for (Node node = first; node != null; ) {
            Node next = node.next;
            node.next = last;
            last = node;
            node = next;
        }
        return last;
    }

    private static Node chain(Node tail, int from, int to) {
        Node head = tail;
        for (int value = from; value < to; value++) {
            head = new Node(head, value);
        }
        return head;
    }

    @BeforeEach
    void loadMethods() {
        program.close();
        program = device.load(METHODS);
    }

    private Kernel method(Class<?> owner, String name) {
        return program.kernel(name, Graal.method(owner, name));
    }

    private Kernel method(String name) {
        return method(Signatures.class, name);
    }

    @Test
    void nBody() {
        Body[] expected = IntStream.range(0, 300).mapToObj(Body::new).toArray(Body[]::new);
        Body[] actual = IntStream.range(0, 300).mapToObj(Body::new).toArray(Body[]::new);
        accelerate(expected);
        Kernel kernel = method(ObjectTest.class, "accelerate");
        kernel.launch(Grid.covering(actual.length), (Object) actual);
        for (int i = 0; i < actual.length; i++) {
            assertArrayEquals(new float[] {expected[i].vx, expected[i].vy}, new float[] {actual[i].vx, actual[i].vy});
        }
        actual[5] = null;
        assertThrows(NullPointerException.class, () -> kernel.launch(Grid.covering(300), (Object) actual));
    }

    @Test
    void privateFieldsOfEveryType() {
        Mixed expected = new Mixed();
        Mixed actual = new Mixed();
        expected.step();
        assertNull(method(Mixed.class, "step").launch(ONE, actual));
        assertEquals(expected.state(), actual.state());
    }

    /** The larger sizes have arrays that stay in place on the CPU, and more of them than can. */
    @ParameterizedTest
    @ValueSource(ints = {100, 20_000, 200_000})
    void arraysInFieldsAndInArrays(int length) {
        Scaler expected = new Scaler(IntStream.range(0, length).toArray(), 3);
        Scaler actual = new Scaler(expected.data.clone(), 3);
        int[][] expectedRows = new int[20][length / 20];
        int[][] rows = new int[20][length / 20];
        expected.scale(expectedRows);
        Kernel kernel = method(Scaler.class, "scale");
        kernel.launch(Grid.covering(length), actual, rows);
        assertArrayEquals(expected.data, actual.data);
        assertArrayEquals(expectedRows, rows);
        rows[3] = new int[0];
        Exception e = assertThrows(
                ArrayIndexOutOfBoundsException.class, () -> kernel.launch(Grid.covering(length), actual, rows));
        assertMentions(e.getMessage(), "work-item 3 ");
    }

    @Test
    void aListOfAMillionNodes() {
        Node result = (Node) method(ObjectTest.class, "reverse").launch(ONE, chain(null, 0, 1_000_000));
        assertEquals(reverse(chain(null, 0, 1_000_000)).values(), result.values());
    }

    @Test
    void cyclesAndSharedReferences() {
        Node shared = new Node(null, 0);
        shared.next = new Node(shared, 0);
        Node[] nodes = new Node[500];
        Arrays.fill(nodes, shared);
        AtomicInteger total = new AtomicInteger(7);
        method("count").launch(Grid.covering(nodes.length), nodes, total);
        assertEquals(List.of(507, 500), List.of(total.get(), shared.value));
    }

    @Test
    void collectionsAndBoxes() {
        assertEquals(24, Graal.offset(ArrayList.class, "elementData"));
        int integer = MethodAbi.classId(Integer.class);
        assertEquals(1003, method("sum").launch(ONE, new ArrayList<>(List.of(1, 2, 1000)), integer));
        assertThrows(ClassCastException.class, () -> method("sum").launch(ONE, new ArrayList<>(List.of("1")), integer));
    }

    @Test
    void strings() {
        String[] words = {"", "plain", "Zürich", "日本語 \uD83C\uDF0B"};
        String[] expected = Arrays.stream(words).map(word -> word + "!").toArray(String[]::new);
        method("shout").launch(Grid.covering(words.length), (Object) words);
        assertArrayEquals(expected, words);
    }

    @ParameterizedTest
    @ValueSource(ints = {320, 100})
    void allocationEscapesOrIsFinishedOnTheHost(int bytesPerWorkitem) {
        Node[] heads = new Node[2000];
        MethodOptions options = MethodOptions.DEFAULT.withAllocation(4, bytesPerWorkitem);
        Kernel kernel = method("chains")
                .with(options.withOopMap(2 | 1 << 8, 2, 7, 1).withHandler(frame -> {
                    int id = frame.workItem();
                    heads[id] = chain((Node) frame.getObject(0), id + frame.getInt(0), id + 10);
                }));
        kernel.launch(Grid.covering(heads.length), heads, 10, MethodAbi.classId(Node.class));
        for (int id = 0; id < heads.length; id++) {
            assertEquals(chain(null, id, id + 10).values(), heads[id].values());
        }
        assertEquals(bytesPerWorkitem < 320, kernel.statistics().deoptimizations() > 0);
    }

    @Test
    void objectResults() {
        Kernel make = method("make");
        assertArrayEquals(new long[6], (long[]) make.launch(ONE, MethodAbi.classId(long[].class), 6));
        assertEquals(new Scaler(null, 0), make.launch(ONE, MethodAbi.classId(Scaler.class), 0));
        Kernel starved = make.with(MethodOptions.DEFAULT.withAllocation(1, 0));
        assertThrows(DeoptimizationException.class, () -> starved.launch(ONE, 1, 0));
        MethodOptions finishing =
                MethodOptions.DEFAULT.withAllocation(1, 0).withHandler(frame -> frame.setResult(this));
        assertSame(this, make.with(finishing).launch(ONE, 1, 0));
    }

    @Test
    void nothingCanBeForged() {
        Node tail = new Node(null, 1);
        Node node = new Node(tail, 2);
        int next = Graal.offset(Node.class, "next");
        for (long nudge : new long[] {1, 8, 1 << 20, Long.MIN_VALUE}) {
            assertBroken(() -> method("poke").launch(ONE, node, next, nudge), "no object starts");
        }
        assertThrows(ClassCastException.class, () -> method("put").launch(ONE, node, next, "text"));
        assertThrows(ArrayStoreException.class, () -> method("put").launch(ONE, new Node[1], 16, "text"));
        assertSame(tail, node.next);
        assertBroken(() -> method("poke").launch(ONE, Integer.valueOf(1), 16, 1), "changed", "Integer.value");
        assertBroken(() -> method("put").launch(ONE, "text", 16, new char[1]), "changed", "String.value");
        for (Class<?> type : List.of(Thread.class, Class.class, Thread.State.class, Signatures.class, Grid.class)) {
            assertBroken(() -> method("make").launch(ONE, MethodAbi.classId(type), 0), "kernels cannot");
        }
        assertBroken(() -> method("make").launch(ONE, MethodAbi.classId(String.class), 0), "not a char[]");
        assertBroken(() -> method("make").launch(ONE, -5, 0), "no object starts");
        assertBroken(() -> method("make").launch(ONE, MethodAbi.classId(int[].class), 1 << 30), "no object starts");
        assertRefused(() -> Graal.offset(java.nio.Buffer.class, "address"), "do not see");
        assertEquals(
                MethodAbi.ARRAY_DATA,
                MethodAbi.instanceBytes(ByteBuffer.allocateDirect(1).getClass()));
    }

    @Test
    void anArrayInPlaceHasItsBoundsAndAFixedHeader() {
        assumeCpu();
        long[] large = new long[1 << 16];
        int end = MethodAbi.ARRAY_DATA + Long.BYTES * large.length;
        method("poke").launch(ONE, large, end - Long.BYTES, 5);
        assertEquals(5, large[large.length - 1]);
        for (int offset : new int[] {end, 8, -8}) {
            assertThrows(KernelFaultException.class, () -> method("poke").launch(ONE, large, offset, 1));
        }
    }

    @Test
    void argumentsAreChecked() {
        Kernel poke = method("poke");
        assertMentions(
                assertThrows(NullPointerException.class, () -> poke.launch(ONE, null, 0, 0))
                        .getMessage(),
                "parameter 0");
        assertRefused(() -> poke.launch(ONE, this, 0L, 0), "int as parameter 1", "Long");
        assertRefused(() -> poke.launch(ONE, this), "3 arguments");
        assertRefused(() -> program.kernel("poke", Graal.method(Signatures.class, "shout")), "3 parameters");
        assertRefused(() -> program.kernel("put", Graal.method(Signatures.class, "count")), "64-bit pointer");
        assertNull(poke.launch(Grid.covering(0), this, 0, 0));
        program.close();
        assertThrows(IllegalStateException.class, () -> poke.launch(ONE, this, 0, 0));
    }

    @Test
    void aLaunchKeepsItsDeadline() {
        assumeCpu();
        Kernel kernel = method("wait");
        assertThrows(
                CancellationException.class, () -> kernel.launch(Duration.ofMillis(100), ONE, new AtomicInteger()));
    }

    @Test
    void nvrtcFindsTheHeader() {
        assumeTrue(KernelSource.canCompileCuda(), "NVRTC is not installed");
        program.close();
        program = device.load(KernelSource.cuda(Fixtures.resource("/methods.cu")));
        strings();
    }

    private static void assertBroken(Runnable launch, String... parts) {
        assertMentions(assertThrows(IllegalStateException.class, launch::run).getMessage(), parts);
    }
}
