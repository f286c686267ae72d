package dev.sunda.test;

import static dev.sunda.test.Fixtures.inBackground;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.CompilerToGPU;
import dev.sunda.DeoptimizationException;
import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.Program;
import dev.sunda.test.Fixtures.Gate;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** Work whose outcome depends on the JVM's flags. {@link FlagTest} runs each piece in JVMs of its own. */
final class Scenarios {
    private static final Grid WARP = Grid.of(1).withBlock(32);

    private static volatile Object garbage;

    private Scenarios() {}

    /** Runs the methods that the arguments name. */
    public static void main(String[] names) throws ReflectiveOperationException {
        try (Program program = Device.preferred().load(Fixtures.API)) {
            for (String name : names) {
                Scenarios.class.getDeclaredMethod(name, Program.class).invoke(null, program);
            }
        }
    }

    /** Strings are allocated until there is no more room. */
    static void runAMethod(Program unused) {
        try (Program program = Device.preferred().load(Fixtures.resource("/methods.ptx"))) {
            String[] words = {"a", "b".repeat(1 << 20)};
            Kernel shout = program.kernel("shout", Graal.method(ObjectTest.Signatures.class, "shout"));
            assertThrows(DeoptimizationException.class, () -> shout.launch(Grid.covering(2), (Object) words));
            assertEquals("a!", words[0]);
        }
    }

    static void answer(Program unused) {
        long kernel = CompilerToGPU.generateKernel(Fixtures.API.getBytes(StandardCharsets.UTF_8), "exchange_int([II)I");
        assertEquals(42, CompilerToGPU.executeKernel0(kernel, 1, new Object[] {new int[] {0, 42}, 7}));
        System.out.println("processors: " + CompilerToGPU.availableProcessors());
    }

    /** Two launches and this thread each own every third element. */
    static void shareAnArray(Program program) throws Exception {
        Kernel kernel = program.kernel("count_until");
        int[] shared = new int[3 * 32];
        int[][] owned = new int[3][32];
        List<Gate> gates = List.of(new Gate(program.device()), new Gate(program.device()));
        var launches = IntStream.range(0, 2)
                .mapToObj(
                        i -> inBackground(() -> kernel.launch(WARP, gates.get(i).memory(), shared, i, 3, owned[i])))
                .toList();
        for (Gate gate : gates) {
            gate.awaitRunning();
        }
        for (int i = 0; i < 32; i++) {
            shared[3 * i + 2] = -1;
            owned[2][i] = -1;
        }
        for (int i = 0; i < 2; i++) {
            gates.get(i).open();
            launches.get(i).get();
        }
        assertArrayEquals(
                IntStream.range(0, shared.length).map(i -> owned[i % 3][i / 3]).toArray(), shared);
    }

    /** The kernel ends only after many collections, each of which moves its young arrays. */
    static void collectDuringAKernel(Program program) throws Exception {
        whileAKernelRuns(program, () -> {
            for (long enough = collections() + 20; collections() < enough; ) {
                IntStream.range(0, 1000).forEach(i -> garbage = new byte[4096]);
            }
        });
    }

    /** With pins alone, Java 17 throws OutOfMemoryError here although the heap has room. */
    static void allocateFromManyThreads(Program program) throws Exception {
        whileAKernelRuns(program, () -> {
            var threads = IntStream.range(0, 16)
                    .mapToObj(thread -> inBackground(() -> {
                        IntStream.range(0, 200).forEach(i -> garbage = new byte[2 << 20]);
                        return thread;
                    }));
            for (Future<?> thread : threads.toList()) {
                thread.get();
            }
        });
    }

    private static void whileAKernelRuns(Program program, Work work) throws Exception {
        Gate gate = new Gate(program.device());
        int[] counts = new int[32];
        int[] rounds = new int[32];
        Future<?> launch =
                inBackground(() -> program.kernel("count_until").launch(WARP, gate.memory(), counts, 0, 1, rounds));
        gate.awaitRunning();
        work.run();
        gate.open();
        launch.get();
        assertArrayEquals(rounds, counts);
    }

    private static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream()
                .mapToLong(GarbageCollectorMXBean::getCollectionCount)
                .sum();
    }

    /** Given one carrier, the thread that opens the gate runs only if the launch makes way. */
    static void shareACarrier(Program program) throws Exception {
        var threads = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Gate gate = new Gate(program.device());
        Kernel kernel = program.kernel("count_until");
        Future<?> launch = threads.submit(() -> kernel.launch(WARP, gate.memory(), new int[32], 0, 1, new int[32]));
        gate.awaitRunning();
        threads.submit(gate::open);
        launch.get();
    }

    static void holdAnArena(Program program) throws Exception {
        Kernel kernel = program.kernel("count_until");
        AutoCloseable shared = arena("ofShared");
        Object counts = allocate(shared);
        Object rounds = allocate(shared);
        Gate gate = new Gate(program.device());
        Future<?> launch = inBackground(() -> kernel.launch(WARP, gate.memory(), counts, 0, 1, rounds));
        gate.awaitRunning();
        assertThrows(IllegalStateException.class, shared::close);
        gate.open();
        launch.get();
        assertEquals(counts, rounds);
        assertThrows(IllegalArgumentException.class, () -> kernel.launch(WARP, counts));
        shared.close();
        assertThrows(IllegalStateException.class, () -> program.kernel("answer").launch(WARP, counts));

        Object confined = allocate(arena("ofConfined"));
        Future<?> foreign = inBackground(() -> program.kernel("answer").launch(WARP, confined));
        var refusal = assertThrows(ExecutionException.class, foreign::get).getCause();
        assertInstanceOf(Class.forName("java.lang.WrongThreadException"), refusal);
    }

    private static AutoCloseable arena(String kind) throws ReflectiveOperationException {
        return (AutoCloseable)
                Class.forName("java.lang.foreign.Arena").getMethod(kind).invoke(null);
    }

    private static Object allocate(AutoCloseable arena) throws ReflectiveOperationException {
        Object segment = Class.forName("java.lang.foreign.Arena")
                .getMethod("allocate", long.class)
                .invoke(arena, 128L);
        return Class.forName("java.lang.foreign.MemorySegment")
                .getMethod("asByteBuffer")
                .invoke(segment);
    }

    static void passAnIncubatorSegment(Program program) throws ReflectiveOperationException {
        Class<?> scopes = Class.forName("jdk.incubator.foreign.ResourceScope");
        Class<?> segments = Class.forName("jdk.incubator.foreign.MemorySegment");
        Object segment = segments.getMethod("allocateNative", long.class, scopes)
                .invoke(null, 4L, scopes.getMethod("newSharedScope").invoke(null));
        Object view = segments.getMethod("asByteBuffer").invoke(segment);
        OnEveryDevice.assertRefused(() -> program.kernel("answer").launch(WARP, view), "answer_param_0", "Java 22");
    }

    /** Daemon threads are still compiling and launching when the JVM exits. */
    static void exitWhileBusy(Program program) throws InterruptedException {
        Gate gate = new Gate(program.device());
        inBackground(() -> {
            while (true) {
                program.device().load(Fixtures.API).kernel("number").launch(WARP, new int[32]);
            }
        });
        inBackground(() -> program.device().load(Fixtures.API).kernel("endless").launch(WARP, gate.memory()));
        gate.awaitRunning();
    }

    private interface Work {
        void run() throws Exception;
    }
}
