package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.Program;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A subclass's tests run once for each device, with the kernels of api.cu loaded. */
@ParameterizedClass
@MethodSource("dev.sunda.test.OnEveryDevice#devices")
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class OnEveryDevice {
    static final Grid ONE = Grid.of(1).withBlock(1);

    @Parameter
    Device device;

    Program program;

    /** The run against the stand-in driver leaves out the CPU, which has had a run of its own. */
    static Stream<Device> devices() {
        return Device.all().stream().filter(device -> device.isGpu() || !Boolean.getBoolean("test.gpusOnly"));
    }

    @BeforeEach
    void load() {
        program = device.load(Fixtures.API);
    }

    @AfterEach
    void close() {
        program.close();
    }

    Kernel kernel(String name) {
        return program.kernel(name);
    }

    /** Launches the kernel {@code k} that {@link Fixtures#ptx} makes. */
    Object launchOnce(String ptx, Grid grid, Object... args) {
        try (Program own = device.load(ptx)) {
            return own.kernel("k").launch(grid, args);
        }
    }

    void assumeCpu() {
        assumeTrue(device == Device.cpu(), "only the CPU checks bounds and stops a running kernel");
    }

    void assumeGpu() {
        assumeTrue(device.isGpu(), "only a GPU has a driver");
    }

    static void assertRefused(Executable call, String... parts) {
        assertMentions(assertThrows(IllegalArgumentException.class, call).getMessage(), parts);
    }

    static void assertMentions(String text, String... parts) {
        for (String part : parts) {
            assertTrue(text.contains(part), () -> "no \"" + part + "\" in: " + text);
        }
    }
}
