import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.Program;
import java.nio.file.Path;
import java.util.Arrays;

final class Saxpy {
    private Saxpy() {}

    public static void main(String[] args) {
        float[] x = {1, 2, 3};
        float[] y = {10, 20, 30};
        try (Program program = Device.preferred().load(Path.of("saxpy.ptx"))) {
            program.kernel("saxpy").launch(Grid.covering(x.length), x.length, 2f, x, y);
        }
        System.out.println(Arrays.toString(y)); // [12.0, 24.0, 36.0]
    }
}
