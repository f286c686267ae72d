import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.KernelSource;
import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.resource.ResourceInformation;

/** A Spark job that estimates the area of the Mandelbrot set, with one launch for each partition of its rows. */
public final class MandelbrotArea {
    private static final int SIZE = 1024;
    private static final int LIMIT = 500;
    private static final int PARTITIONS = 16;

    private MandelbrotArea() {}

    interface Kernels {
        int countInside(Grid grid, float[] rows, int columns, int limit);
    }

    record Count(int inside, long process, String device) implements Serializable {}

    /** Takes its master and its resources from spark-submit. */
    public static void main(String[] args) {
        KernelSource source = KernelSource.resource(MandelbrotArea.class, "escape.ptx");
        List<Float> rows = IntStream.range(0, SIZE)
                .mapToObj(row -> 2.5f * (row + 0.5f) / SIZE - 1.25f)
                .toList();
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("Mandelbrot area"))) {
            List<Count> counts = spark.parallelize(rows, PARTITIONS)
                    .glom()
                    .map(partition -> count(source, partition))
                    .collect();
            counts.stream()
                    .map(count -> "Process " + count.process() + " ran on " + count.device())
                    .distinct()
                    .forEach(System.out::println);
            double inside = counts.stream().mapToInt(Count::inside).sum();
            System.out.println("Area: " + (float) (2.5 * 2.5 * inside / SIZE / SIZE));
        }
    }

    /** Runs on an executor. Each task brings its own copy of the source, and only the first compiles it. */
    private static Count count(KernelSource source, List<Float> partition) {
        ResourceInformation gpus = TaskContext.get().resourcesJMap().get("gpu");
        Device device = gpus == null ? Device.cpu() : Device.gpu(Integer.parseInt(gpus.addresses()[0]));

        float[] rows = new float[partition.size()];
        for (int i = 0; i < rows.length; i++) {
            rows[i] = partition.get(i);
        }
        Grid grid = Grid.of(SIZE / 256, rows.length).withBlock(256);
        int inside = source.bind(device, Kernels.class).countInside(grid, rows, SIZE, LIMIT);
        return new Count(inside, ProcessHandle.current().pid(), device.name());
    }
}
