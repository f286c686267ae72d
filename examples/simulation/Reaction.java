import dev.sunda.Device;
import dev.sunda.DeviceBuffer;
import dev.sunda.Grid;
import dev.sunda.Program;
import java.awt.Color;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.util.Random;
import javax.imageio.ImageIO;

/** Grows coral by reaction and diffusion. The cells stay on the device for all 10,000 steps. */
public final class Reaction {
    static final int SIZE = 256;
    static final int STEPS = 10_000;
    static final float FEED = 0.06f;
    static final float KILL = 0.062f;

    private static final int SPOTS = 24;
    private static final int SPOT_SIZE = 8;

    private Reaction() {}

    interface Kernels {
        void step(Grid grid, DeviceBuffer from, DeviceBuffer to, int size, float feed, float kill);
    }

    /** Takes the path of the picture to write. */
    public static void main(String[] args) throws IOException {
        Device device = Device.preferred();
        float[] cells = seed();
        long start = System.nanoTime();
        simulate(device, cells, STEPS);
        System.out.printf("%,d steps on %s took %.2f s%n", STEPS, device, (System.nanoTime() - start) / 1e9);

        File picture = new File(args[0]).getAbsoluteFile();
        ImageIO.write(paint(cells), "png", picture);
        System.out.println("Picture: " + picture);
    }

    /** Advances the cells, each a pair of concentrations, by an even number of steps. */
    static void simulate(Device device, float[] cells, int steps) {
        try (Program program = device.load(Reaction.class, "reaction.ptx");
                DeviceBuffer even = device.upload(cells);
                DeviceBuffer odd = device.allocate(even.bytes())) {
            Kernels kernels = program.bind(Kernels.class);
            Grid grid = Grid.of(SIZE / 32, SIZE / 8).withBlock(32, 8);
            for (int step = 0; step < steps; step += 2) {
                kernels.step(grid, even, odd, SIZE, FEED, KILL);
                kernels.step(grid, odd, even, SIZE, FEED, KILL);
            }
            even.copyTo(cells);
        }
    }

    /** Food everywhere, and a few spots of the chemical. */
    static float[] seed() {
        float[] cells = new float[2 * SIZE * SIZE];
        for (int cell = 0; cell < SIZE * SIZE; cell++) {
            cells[2 * cell] = 1;
        }
        Random random = new Random(1);
        for (int spot = 0; spot < SPOTS; spot++) {
            int corner = random.nextInt(SIZE - SPOT_SIZE) * SIZE + random.nextInt(SIZE - SPOT_SIZE);
            for (int i = 0; i < SPOT_SIZE * SPOT_SIZE; i++) {
                int cell = corner + i / SPOT_SIZE * SIZE + i % SPOT_SIZE;
                cells[2 * cell] = 0.5f;
                cells[2 * cell + 1] = 0.25f + 0.1f * random.nextFloat();
            }
        }
        return cells;
    }

    private static BufferedImage paint(float[] cells) {
        BufferedImage image = new BufferedImage(SIZE, SIZE, BufferedImage.TYPE_INT_RGB);
        for (int cell = 0; cell < SIZE * SIZE; cell++) {
            float density = Math.min(1, 2.5f * cells[2 * cell + 1]);
            image.setRGB(cell % SIZE, cell / SIZE, Color.HSBtoRGB(0.6f + 0.45f * density, 0.7f, 0.2f + 0.8f * density));
        }
        return image;
    }
}
