package dev.sunda.bench;

import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** Prints the seconds that a kernel takes on device buffers, on Java arrays, and to build. */
public final class TimeKernel {
    private TimeKernel() {}

    /** Takes a PTX file, a kernel's name, its grid, block and shared bytes with commas, and its {@link Arguments}. */
    public static void main(String[] args) throws IOException {
        byte[] code = Files.readAllBytes(Path.of(args[0]));
        int[] sizes =
                Arrays.stream(args[2].split(",")).mapToInt(Integer::parseInt).toArray();
        Grid grid = Grid.of(sizes[0], sizes[1], sizes[2])
                .withBlock(sizes[3], sizes[4], sizes[5])
                .withSharedBytes(sizes[6]);
        Arguments arguments = new Arguments(List.of(args).subList(3, args.length));
        Device device = Device.cpu();

        long start = System.nanoTime();
        try (Program program = device.load(code)) {
            Kernel kernel = program.kernel(args[1]);
            kernel.launch(grid, arguments.values);
            double first = Timing.secondsSince(start);
            arguments.saveResults();

            Runnable onArrays = () -> kernel.launch(grid, arguments.values);
            Timing.warmUpJit(onArrays);
            double arraySeconds = Timing.medianSeconds(onArrays);
            Object[] resident = Arrays.stream(arguments.values)
                    .map(value -> value.getClass().isArray() ? device.upload(value) : value)
                    .toArray();
            double bufferSeconds = Timing.medianSeconds(() -> kernel.launch(grid, resident));
            System.out.println(bufferSeconds + " " + arraySeconds + " " + Math.max(first - arraySeconds, 0));
        }
    }
}
