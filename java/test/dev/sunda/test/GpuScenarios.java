package dev.sunda.test;

import static dev.sunda.test.OnEveryDevice.ONE;
import static dev.sunda.test.OnEveryDevice.assertMentions;
import static dev.sunda.test.OnEveryDevice.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.Device;
import dev.sunda.DeviceBuffer;
import dev.sunda.DeviceLostException;
import dev.sunda.DeviceStream;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.Program;
import dev.sunda.Sequence;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.function.Executable;

/** Work that ruins a GPU, or depends on how its driver behaves. Each piece runs in a JVM of its own. */
final class GpuScenarios {
    private GpuScenarios() {}

    /** Runs the methods that the arguments name. */
    public static void main(String[] names) throws ReflectiveOperationException {
        for (String name : names) {
            GpuScenarios.class.getDeclaredMethod(name).invoke(null);
        }
    }

    private static Kernel kernel(String name) {
        return Device.preferred().load(Fixtures.API).kernel(name);
    }

    static void status() {
        System.out.println(Device.gpuStatus() + "\npreferred: " + Device.preferred());
        assertEquals(42, kernel("answer()I").launch(ONE));
    }

    /** Enough for more chunks than the staging ring has. */
    static void number() {
        int[] out = new int[7_000_000];
        kernel("number").launch(Grid.of(out.length / 1000).withBlock(1000), out);
        assertArrayEquals(IntStream.range(0, out.length).toArray(), out);
    }

    static void failOnceThenWork() {
        Executable work = () -> {
            Kernel number = kernel("number");
            int[] out = new int[200_000];
            Grid grid = Grid.of(out.length / 1000).withBlock(1000);
            number.launch(grid, out);
            try (DeviceBuffer buffer = Device.preferred().upload(out)) {
                Device.preferred().record(it -> it.launch(number, grid, buffer)).replay();
            }
            assertEquals(out.length - 1, out[out.length - 1]);
        };
        System.out.println(assertThrows(Throwable.class, work));
        assertDoesNotThrow(work);
    }

    static void loseTheDevice() {
        Device gpu = Device.preferred();
        Program program = gpu.load(Fixtures.API);
        Kernel answer = program.kernel("answer");
        DeviceBuffer buffer = gpu.allocateMapped(4);
        ByteBuffer view = buffer.asByteBuffer();
        DeviceStream stream = gpu.newStream();
        Sequence sequence = gpu.record(it -> it.launch(answer, ONE, buffer));
        var fault = assertThrows(CompletionException.class, stream.launch(answer, ONE, (Object) null)::join);
        assertInstanceOf(DeviceLostException.class, fault.getCause());

        List<Executable> uses = List.of(
                () -> answer.launch(ONE, new int[1]),
                () -> program.kernel("saxpy"),
                () -> program.variable("total"),
                () -> buffer.copyTo(new int[1]),
                () -> buffer.fill(0),
                () -> gpu.allocate(4),
                () -> gpu.load(Fixtures.API),
                gpu::newStream,
                sequence::replay);
        for (Executable use : uses) {
            assertMentions(assertThrows(DeviceLostException.class, use).getMessage(), "CUDA_ERROR_ILLEGAL_ADDRESS");
        }
        sequence.close();
        stream.close();
        buffer.close();
        program.close();
        assertEquals(7, view.putInt(0, 7).getInt(0));
        assertEquals(42, Device.cpu().load(Fixtures.API).kernel("answer()I").launch(ONE));
    }

    static void useTwoGpus() {
        Device first = Device.all().get(1);
        Device second = Device.all().get(2);
        assertSame(second, Device.preferred());
        int[] values = {1, 2, 3};
        DeviceBuffer there = second.allocate(12);
        first.upload(values).copyTo(there);
        Kernel answer = first.load(Fixtures.API).kernel("answer");
        assertRefused(() -> answer.launch(ONE, there), "another device");
        assertRefused(() -> second.newStream().launch(answer, ONE, values), "cuda:0", "cuda:1");

        assertThrows(DeviceLostException.class, () -> answer.launch(ONE, (Object) null));
        kernel("answer").launch(ONE, there);
        there.copyTo(values);
        assertArrayEquals(new int[] {42, 2, 3}, values);
    }

    /** Prints a line on each side of a second run of each kind of launch. */
    static void launchTwice() {
        Kernel saxpy = kernel("saxpy");
        float[] x = new float[1000];
        DeviceBuffer y = Device.preferred().upload(x);
        Sequence sequence = Device.preferred()
                .record(it -> it.launch(saxpy, ONE, 1, 2f, y, y).launch(saxpy, ONE, 1, 3f, y, y));
        List<Runnable> launches = List.of(
                () -> saxpy.launch(ONE, 1, 2f, y, y),
                () -> saxpy.launch(ONE, 1, 2f, x, y),
                () -> saxpy.launch(ONE, 1, 2f, y, x),
                sequence::replay);
        launches.forEach(Runnable::run);
        for (Runnable launch : launches) {
            System.out.println("---");
            launch.run();
        }
        System.out.println("---");
        Reference.reachabilityFence(launches);
    }
}
