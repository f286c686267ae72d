import dev.sunda.Device;
import dev.sunda.DeviceBuffer;
import dev.sunda.DeviceStream;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.Sequence;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Times Sunda on a GPU beside the same driver calls made directly, from {@code direct.c}. */
public final class GpuBenchmark {
    private static final Grid ONE = Grid.covering(1);

    private final Device gpu = Device.preferred();

    /** The stand-in for the driver shows that the benchmark works, and nothing of speed. */
    private final boolean isReal = !gpu.name().contains("stand-in");

    private final int length = isReal ? 64 << 20 : 3 << 20;
    private final int launches = isReal ? 2000 : 10;
    private final int rounds = isReal ? 21 : 1;
    private final Kernel saxpy;

    private GpuBenchmark(String ptx) {
        if (!gpu.isGpu()) {
            throw new IllegalStateException(Device.gpuStatus().whyNoGpu().orElseThrow());
        }
        saxpy = gpu.load(ptx).kernel("saxpy");
        System.loadLibrary("direct");
        // Sunda would lower the version itself, for an old driver.
        open(Device.all().indexOf(gpu) - 1, ptx.replaceFirst("\\.version \\S+", ".version 8.0"), length);
    }

    private static native void open(int ordinal, String ptx, int length);

    private static native void saxpy(int n, float a, float[] x, float[] y);

    private static native void launch(int count, boolean waitsForEach);

    /** Takes the path of {@code saxpy.ptx}. */
    public static void main(String[] args) throws IOException {
        GpuBenchmark benchmark = new GpuBenchmark(Files.readString(Path.of(args[0])));
        System.out.println(benchmark.gpu + ", " + Device.gpuStatus().driver().orElseThrow());
        System.out.println(
                "\n| Work | Sunda, us | Direct, us | Difference, us | Speed-up |\n| --- | --: | --: | --: | --: |");
        benchmark.timeArrays(benchmark.length);
        benchmark.timeArrays(1024);
        benchmark.timeLaunches();
    }

    private void timeArrays(int n) {
        float[] x = new float[n];
        IntStream.range(0, n).forEach(i -> x[i] = 1 + i % 1000);
        float[] ours = new float[n];
        float[] theirs = new float[n];
        compare(
                "saxpy on two arrays of " + (n >> 8) + " KB",
                1,
                () -> saxpy.launch(Grid.covering(n), n, 2f, x, ours),
                () -> saxpy(n, 2f, x, theirs));
        if (!Arrays.equals(ours, theirs) || ours[n - 1] == 0) {
            throw new IllegalStateException("the results differ");
        }
    }

    private void timeLaunches() {
        try (DeviceBuffer x = gpu.upload(new float[1]);
                DeviceBuffer y = gpu.upload(new float[1]);
                DeviceStream stream = gpu.newStream();
                Sequence sequence = gpu.record(it -> repeat(() -> it.launch(saxpy, ONE, 1, 2f, x, y)))) {
            Runnable waiting = () -> repeat(() -> saxpy.launch(ONE, 1, 2f, x, y));
            Runnable queueing = () -> {
                repeat(() -> stream.launch(saxpy, ONE, 1, 2f, x, y));
                stream.mark().await();
            };
            compare("A resident launch, waited for", launches, waiting, () -> launch(launches, true));
            compare("A launch in a stream", launches, queueing, () -> launch(launches, false));
            compare("A launch in a sequence", launches, sequence::replay, () -> launch(launches, false));
        }
    }

    private void repeat(Runnable work) {
        for (int i = 0; i < launches; i++) {
            work.run();
        }
    }

    /** Prints medians. The two take turns, and the first half of the rounds only warms up. */
    private void compare(String work, int count, Runnable sunda, Runnable direct) {
        Runnable[] runners = {sunda, direct};
        double[][] micros = new double[runners.length][rounds];
        for (int round = 0; round < 2 * rounds; round++) {
            for (int i = 0; i < runners.length; i++) {
                long start = System.nanoTime();
                runners[i].run();
                micros[i][round % rounds] = (System.nanoTime() - start) / 1e3 / count;
            }
        }
        Arrays.stream(micros).forEach(Arrays::sort);
        double ours = micros[0][rounds / 2];
        double theirs = micros[1][rounds / 2];
        String figures = String.format("%.2f | %.2f | %+.2f | %.2f", ours, theirs, ours - theirs, theirs / ours);
        System.out.println("| " + work + " | " + (isReal ? figures : "ran | ran | | ") + " |");
    }
}
