import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sunda.Device;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReactionTest {
    private static final int SIZE = Reaction.SIZE;

    @Test
    void theKernelAgreesWithJava() {
        float[] expected = Reaction.seed();
        for (int step = 0; step < 20; step++) {
            expected = step(expected);
        }
        float[] cells = Reaction.seed();
        Reaction.simulate(Device.preferred(), cells, 20);
        assertArrayEquals(expected, cells, 1e-5f);
    }

    @Test
    void coralCoversThePicture(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("coral.png");
        Reaction.main(new String[] {file.toString()});
        BufferedImage picture = ImageIO.read(file.toFile());
        long red = Arrays.stream(picture.getRGB(0, 0, SIZE, SIZE, null, 0, SIZE))
                .filter(colour -> (colour >> 16 & 0xff) > 128)
                .count();
        assertTrue(red > SIZE * SIZE / 5 && red < SIZE * SIZE * 4 / 5, red + " red pixels");
    }

    private static float[] step(float[] from) {
        float[] to = new float[from.length];
        for (int cell = 0; cell < SIZE * SIZE; cell++) {
            float food = from[2 * cell];
            float chemical = from[2 * cell + 1];
            float eaten = food * chemical * chemical;
            to[2 * cell] = food + 0.16f * laplacian(from, cell, 0) - eaten + Reaction.FEED * (1 - food);
            to[2 * cell + 1] =
                    chemical + 0.08f * laplacian(from, cell, 1) + eaten - (Reaction.FEED + Reaction.KILL) * chemical;
        }
        return to;
    }

    private static float laplacian(float[] cells, int cell, int part) {
        float sum = -4 * cells[2 * cell + part];
        for (int side : new int[] {-1, 1}) {
            sum += cells[2 * Math.floorMod(cell + side * SIZE, SIZE * SIZE) + part];
            sum += cells[2 * (cell / SIZE * SIZE + Math.floorMod(cell + side, SIZE)) + part];
        }
        return sum;
    }
}
