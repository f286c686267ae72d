import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.Program;
import java.awt.Color;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;

/** Draws part of the Mandelbrot set with a CUDA kernel, and times that beside a parallel stream. */
public final class Mandelbrot {
    private static final int WIDTH = 1536;
    private static final int HEIGHT = 1024;
    private static final int LIMIT = 500;
    private static final float X0 = -0.775f;
    private static final float Y0 = 0.095f;
    private static final float SCALE = 0.06f / WIDTH;
    private static final int RUNS = 5;

    private Mandelbrot() {}

    /** Takes the path of mandelbrot.ptx, and that of the picture to write. */
    public static void main(String[] args) throws IOException {
        Device device = Device.preferred();
        System.out.println("Device:          " + device.name());

        int[] steps = new int[WIDTH * HEIGHT];
        double kernelMillis;
        try (Program program = device.load(Path.of(args[0]))) {
            Kernel kernel = program.kernel("mandelbrot");
            Grid grid = Grid.of(WIDTH / 32, HEIGHT / 8).withBlock(32, 8);
            kernelMillis = bestMillis(() -> kernel.launch(grid, steps, WIDTH, HEIGHT, X0, Y0, SCALE, LIMIT));
        }
        System.out.printf("Kernel:          %.1f ms%n", kernelMillis);

        int[] expected = new int[steps.length];
        double javaMillis =
                bestMillis(() -> IntStream.range(0, HEIGHT).parallel().forEach(row -> fillRow(expected, row)));
        System.out.printf("Parallel stream: %.1f ms, %.1f times as long%n", javaMillis, javaMillis / kernelMillis);
        if (!Arrays.equals(steps, expected)) {
            throw new AssertionError("the kernel and Java disagree");
        }

        Path picture = Path.of(args[1]).toAbsolutePath();
        ImageIO.write(paint(steps), "png", picture.toFile());
        System.out.println("Picture:         " + picture);
    }

    private static void fillRow(int[] steps, int row) {
        for (int column = 0; column < WIDTH; column++) {
            float cx = Math.fma(column, SCALE, X0);
            float cy = Math.fma(row, SCALE, Y0);
            float x = 0;
            float y = 0;
            int step = 0;
            for (; step < LIMIT && Math.fma(x, x, y * y) <= 4; step++) {
                float nextX = Math.fma(x, x, Math.fma(-y, y, cx));
                y = Math.fma(x + x, y, cy);
                x = nextX;
            }
            steps[row * WIDTH + column] = step;
        }
    }

    private static double bestMillis(Runnable work) {
        long best = Long.MAX_VALUE;
        for (int run = 0; run < RUNS; run++) {
            long start = System.nanoTime();
            work.run();
            best = Math.min(best, System.nanoTime() - start);
        }
        return best / 1e6;
    }

    private static BufferedImage paint(int[] steps) {
        BufferedImage image = new BufferedImage(WIDTH, HEIGHT, BufferedImage.TYPE_INT_RGB);
        int[] colours = Arrays.stream(steps).map(Mandelbrot::colour).toArray();
        image.setRGB(0, 0, WIDTH, HEIGHT, colours, 0, WIDTH);
        return image;
    }

    private static int colour(int steps) {
        float depth = (float) Math.sqrt((double) steps / LIMIT);
        return steps == LIMIT ? 0 : Color.HSBtoRGB(0.85f - depth, 0.75f, Math.min(1, 2 * depth));
    }
}
