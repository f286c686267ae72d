package dev.sunda.test;

import static dev.sunda.test.OnEveryDevice.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.Device;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What Sunda asks of a GPU's driver, and what it does with each kind of answer. */
class DriverTest extends Forked {
    @BeforeEach
    void needsADriver() {
        assumeTrue(Device.preferred().isGpu(), "there is no GPU, and no stand-in for one");
    }

    private String gpu(int status, String flags, String scenarios) throws Exception {
        return java(folder.toFile(), status, flags + " " + GpuScenarios.class.getName() + " " + scenarios);
    }

    private void standIn(String setting, String value) {
        assumeTrue(Device.preferred().name().contains("stand-in"), "only the stand-in misbehaves on request");
        environment.put("STAND_IN_" + setting, value);
    }

    @Test
    void aWorkingGpuIsPreferredUnlessTheFlagSaysOtherwise() throws Exception {
        assertMentions(
                gpu(0, "", "status"),
                "hardwarePresent=true",
                "libcuda.so",
                "initialized=true, whyNoGpu=Optional.empty",
                "preferred: cuda:0");
        assertMentions(gpu(0, "-Dsunda.device=cpu", "status"), "-Dsunda.device=cpu", "preferred: CPU");
        assertMentions(gpu(1, "-Dsunda.device=cuda:99", "status"), "asks for GPU 99", "finds only");
    }

    @ParameterizedTest
    @CsvSource({
        "GPUS, 0, initialized=false, CUDA_ERROR_NO_DEVICE",
        "VERSION, 11080, initialized=false, is for CUDA 11.8",
        "FAIL, cuInit=34, initialized=false, CUDA_ERROR_STUB_LIBRARY",
        "FAIL, cuInit=12345, initialized=false, error 12345",
        "FAIL, cuDevicePrimaryCtxRetain=46, initialized=true, CUDA_ERROR_DEVICE_UNAVAILABLE"
    })
    void eachStepKeepsItsReason(String setting, String value, String state, String reason) throws Exception {
        standIn(setting, value);
        assertMentions(gpu(0, "", "status"), "driver=Optional[/", state, reason, "preferred: CPU");
        assertMentions(gpu(1, "-Dsunda.device=gpu", "number"), "IllegalStateException", reason, "libcuda.so.1");
    }

    @Test
    void aLibraryThatIsNoDriverIsNotLinked() throws Exception {
        Path other = Path.of(System.getProperty("java.home"), "lib", "libjsig.so");
        Files.copy(other, folder.resolve("libcuda.so.1"));
        environment.put("LD_LIBRARY_PATH", folder.toString());
        assertMentions(gpu(0, "", "status"), "driver=Optional.empty", "libcuda.so.1 lacks cuInit", "preferred: CPU");
    }

    @Test
    void aBusyGpuIsPassedOver() throws Exception {
        standIn("GPUS", "2");
        standIn("FAIL", "cuDevicePrimaryCtxRetain=46@1");
        assertMentions(gpu(0, "", "status"), "preferred: cuda:1");
    }

    @Test
    void eachGpuHasItsOwnMemoryAndFate() throws Exception {
        standIn("GPUS", "2");
        assertEquals("", gpu(0, "-Dsunda.device=cuda:1", "useTwoGpus"));
    }

    @Test
    void anOldDriverGetsALowerVersionOfTheSameText() throws Exception {
        standIn("VERSION", "12000");
        String trace = gpu(0, TRACE, "status");
        assertMentions(trace, "reads PTX up to 8.0", "preferred: cuda:0");
        assertFalse(trace.contains("translating"), trace);
    }

    @Test
    void withNoPinnedMemoryCopiesArePageable() throws Exception {
        standIn("FAIL", "cuMemHostAlloc=2");
        assertEquals("", gpu(0, "", "number").strip());
        assertMentions(gpu(0, "", "status"), "preferred: cuda:0");
    }

    @Test
    void aFullGpuIsAskedAgainAfterThePoolIsEmptied() throws Exception {
        standIn("FAIL", "cuMemAlloc_v2=2@2");
        assertMentions(gpu(0, TRACE, "status number"), "CUDA_ERROR_OUT_OF_MEMORY");
    }

    @ParameterizedTest
    @CsvSource({
        "cuModuleLoadDataEx=221@1, IllegalStateException",
        "cuModuleLoadDataEx=2@1, OutOfMemoryError",
        "cuStreamCreate=999@1, IllegalStateException",
        "cuMemcpyHtoDAsync_v2=999@1, IllegalStateException",
        "cuLaunchKernel=701@1, IllegalArgumentException",
        "cuLaunchKernel=701@3, IllegalArgumentException",
        "cuMemcpyDtoHAsync_v2=999@2, IllegalStateException",
        "cuGraphInstantiateWithFlags=999@1, IllegalStateException"
    })
    void aRefusalLeavesTheGpuUsable(String failure, String exception) throws Exception {
        standIn("FAIL", failure);
        assertMentions(gpu(0, "", "failOnceThenWork"), exception);
    }

    @Test
    void aStickyErrorLosesTheGpuAndNothingElse() throws Exception {
        standIn("GPUS", "1");
        assertMentions(gpu(0, "", "loseTheDevice status"), "is lost", "preferred: CPU");
    }

    @Test
    void aFaultLosesAnyGpu() throws Exception {
        assertEquals("", gpu(0, "", "loseTheDevice"));
    }

    @Test
    void aLaunchAllocatesNothingAndCopiesBackOnlyWhatItMayWrite() throws Exception {
        standIn("TRACE", "1");
        List<String> calls = Arrays.stream(gpu(0, "", "launchTwice").split("---\n"))
                .map(part -> String.join(
                        " ",
                        part.lines()
                                .filter(call -> !call.startsWith("cuCtx"))
                                .distinct()
                                .toList()))
                .toList();
        List<String> expected = List.of(
                "cuLaunchKernel cuStreamQuery",
                "cuMemcpyHtoDAsync_v2 cuLaunchKernel cuStreamQuery",
                "cuMemcpyHtoDAsync_v2 cuLaunchKernel cuMemcpyDtoHAsync_v2 cuStreamQuery",
                "cuGraphLaunch cuStreamQuery");
        assertEquals(expected, calls.subList(1, 5));
    }
}
