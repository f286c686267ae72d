package dev.sunda.test;

import static dev.sunda.test.OnEveryDevice.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.Device;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FlagTest extends Forked {
    private static final URL JAR =
            Device.class.getProtectionDomain().getCodeSource().getLocation();

    @Test
    void byDefaultNothingIsPrintedOrLeftBehind() throws Exception {
        assertEquals("processors: 3\n", run(0, "-Dsunda.device=cpu -Dsunda.threads=3", "answer"));
        try (Stream<Path> left = Files.list(folder.resolve("tmp"))) {
            assertEquals(List.of(), left.toList());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {TRACE, "-XX:+IgnoreUnrecognizedVMOptions -XX:+TraceGPUInteraction"})
    void theTraceShowsEveryStep(String flags) throws Exception {
        assertMentions(
                run(0, flags, "answer"),
                "probe: device 0",
                "compiled `exchange_int([II)I`",
                "parameter 0 (`exchange_int_param_0`) = int[2]",
                "parameter 1 (`exchange_int_param_1`) = (int) 7",
                "launching `exchange_int`",
                "GPU execution returned (int) 42");
    }

    @Test
    void theTraceShowsAMethod() throws Exception {
        assertMentions(
                run(0, TRACE + "-Dsunda.device=cpu", "runAMethod"),
                "launching the method `shout`: range=2",
                "an array of 1048576 elements stays in place",
                "deoptimizing to host for workitem=1 (slot=0) with deoptId=0, actionAndReason=-97",
                "1 deoptimizations, 0 TLAB overflows, 48 bytes allocated");
    }

    @ParameterizedTest
    @CsvSource({"device,tpu", "device,cuda:x", "threads,0", "threads,1000000", "arrays,move", "TraceGPUInteraction,yes"
    })
    void aBadFlagIsNamed(String name, String value) throws Exception {
        String output = run(1, "-Dsunda." + name + "=" + value, "answer");
        assertMentions(output, "IllegalArgumentException: -Dsunda." + name + " must be", value);
    }

    @Test
    void askingForAGpuNeverGivesTheCpu() throws Exception {
        assumeTrue(Device.all().size() == 1, "this machine has a GPU");
        assertMentions(
                run(1, "-Dsunda.device=gpu", "answer"),
                "IllegalStateException: -Dsunda.device asks for GPU 0",
                "libcuda.so.1");
        assertMentions(Device.gpuStatus().whyNoGpu().orElseThrow(), "libcuda.so.1");
    }

    @Test
    void aFolderThatCannotHoldTheLibraryIsNamed() throws Exception {
        assertMentions(run(1, "-Dsunda.tmpdir=missing", "answer"), "could not unpack Sunda into missing");
    }

    @ParameterizedTest
    @CsvSource({"G1,pin", "Parallel,pin", "Serial,pin", "Z,pin", "G1,copy", "Parallel,auto"})
    void arraysSurviveEachCollector(String collector, String mode) throws Exception {
        String flags = TRACE + "-Xmx128m -XX:+Use" + collector + "GC -Dsunda.arrays=" + mode;
        String trace = run(0, flags, "collectDuringAKernel shareAnArray");
        if (!"auto".equals(mode)) {
            assertEquals("copy".equals(mode), trace.contains("copying arrays"), trace);
        }
    }

    @Test
    @EnabledForJreRange(maxVersion = 21, disabledReason = "a later G1 is not held up by pins")
    void aBusyCollectorSwitchesALaunchToCopying() throws Exception {
        assertMentions(
                run(0, TRACE + "-Dsunda.device=cpu -Xmx256m -XX:+UseG1GC", "allocateFromManyThreads"),
                "copying arrays");
    }

    @Test
    void checkedJniCopiesOnceAndWarnsOfNothing() throws Exception {
        String trace = run(0, TRACE + "-Xcheck:jni -Dsunda.arrays=pin", "answer collectDuringAKernel");
        assertEquals(
                2, trace.lines().filter(line -> line.contains("copying arrays")).count(), trace);
        assertFalse(trace.contains("WARNING") || trace.contains("Warning"), trace);
    }

    @Test
    void theJvmExitsCleanlyWithWorkInFlight() throws Exception {
        assertEquals("", run(0, "", "exitWhileBusy"));
    }

    @Test
    @EnabledForJreRange(minVersion = 21, disabledReason = "virtual threads came with Java 21")
    void aVirtualThreadMakesWayBetweenSlices() throws Exception {
        assertEquals("", run(0, "-Djdk.virtualThreadScheduler.parallelism=1", "shareACarrier"));
    }

    @Test
    @EnabledForJreRange(minVersion = 22, disabledReason = "arenas came with Java 22")
    void aLaunchHoldsItsArenaOpen() throws Exception {
        assertEquals("", run(0, "", "holdAnArena"));
    }

    @Test
    @EnabledForJreRange(maxVersion = 17, disabledReason = "the incubating module is Java 17's")
    void aSegmentThatCannotBeHeldIsRefused() throws Exception {
        assertMentions(run(0, "--add-modules=jdk.incubator.foreign", "passAnIncubatorSegment"), "incubator");
    }

    @Test
    @EnabledForJreRange(minVersion = 24, disabledReason = "native access can be denied from Java 24")
    void deniedNativeAccessIsExplained() throws Exception {
        assertMentions(run(1, "--illegal-native-access=deny", "answer"), "start it with --enable-native-access");
    }

    @Test
    void eachClassLoaderGetsALibraryOfItsOwn() throws Exception {
        for (int i = 0; i < 2; i++) {
            try (var loader = new URLClassLoader(new URL[] {JAR}, null)) {
                Object cpu = loader.loadClass(Device.class.getName())
                        .getMethod("cpu")
                        .invoke(null);
                assertEquals(Device.cpu().name(), cpu.toString());
            }
        }
    }

    @Test
    void theDemosSaxpyRuns() throws Exception {
        assertEquals("[12.0, 24.0, 36.0]\n", java(Path.of("java", "demo").toFile(), 0, "Saxpy.java"));
    }
}
