package dev.sunda.test;

import static dev.sunda.test.OnEveryDevice.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sunda.Device;
import dev.sunda.Program;
import dev.sunda.Slowdown;
import dev.sunda.Slowdown.Cause;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;

/** The command line, the ways of seeing inside, and loading. */
class ToolsTest extends Forked {
    private static final String SAXPY = "java/demo/saxpy.ptx";

    private String sunda(int status, String arguments) throws Exception {
        String jar =
                Device.class.getProtectionDomain().getCodeSource().getLocation().getPath();
        return java(new File("."), status, "-jar " + jar + " " + arguments);
    }

    @Test
    void theCommandLineExplainsItself() throws Exception {
        assertMentions(sunda(0, "--help"), "devices", "check FILE", "translate FILE");
        assertTrue(sunda(0, "--version").matches("sunda \\d+\\.\\d+\\.\\d+\n"));
        assertMentions(sunda(2, "translate " + SAXPY + " --to c"), "--to takes ptx, ir or asm, not c");
        assertMentions(sunda(0, "devices"), "CPU (", "driver:", "preferred:");
    }

    @Test
    void checkReportsOnEveryFile() throws Exception {
        assertMentions(sunda(0, "check --speed " + SAXPY), "saxpy(integer32 saxpy_param_0", "written pointer64");
        Path bad = Files.writeString(folder.resolve("bad.ptx"), Fixtures.ptx("()", "frobnicate;"));
        assertMentions(
                sunda(1, "check " + bad + " missing " + SAXPY), bad + ":6:1: error:", "missing: error:", "saxpy(");
    }

    @Test
    void translateGivesEachForm() throws Exception {
        assertMentions(sunda(0, "translate " + SAXPY + " --to ptx --arch=sm_86"), ".target sm_86", ".entry");
        assertMentions(sunda(0, "translate " + SAXPY + " --to ir --kernel saxpy"), "kernel saxpy");
        assertMentions(sunda(0, "translate " + SAXPY + " --to asm"), "retq");
    }

    @Test
    void theTraceTheDumpAndJfrGoToFiles() throws Exception {
        run(
                0,
                "-Dsunda.device=cpu -Dsunda.traceFile=trace -Dsunda.dump=dump -XX:StartFlightRecording=filename=r.jfr",
                "answer");
        assertMentions(Files.readString(folder.resolve("trace")), "GPU execution returned (int) 42");
        try (Stream<Path> files = Files.list(folder.resolve("dump"))) {
            assertMentions(
                    files.map(file -> file + "\n").toList().toString(), "exchange_int", ".ir\n", ".ll\n", ".s\n");
        }
        String events = RecordingFile.readAllEvents(folder.resolve("r.jfr")).stream()
                .filter(event -> event.getEventType().getName().startsWith("dev.sunda."))
                .toList()
                .toString();
        assertMentions(events, "dev.sunda.Compilation", "machine code", "dev.sunda.Launch", "exchange_int");
    }

    @Test
    void jfrIsNotLoadedWithoutARecording() throws Exception {
        assertFalse(run(0, "-verbose:class", "answer").contains("jdk.jfr"));
    }

    @Test
    void slowdownsNameTheirLines() {
        assertEquals(List.of(), slowdowns("saxpy"));
        List<Slowdown> found = slowdowns("spmv_csr");
        assertTrue(found.stream()
                .anyMatch(s -> s.cause() == Cause.GATHER && s.sourceLine().startsWith("ld.global")));
        assertTrue(found.stream()
                .anyMatch(
                        s -> s.cause() == Cause.DIVERGENT_LOOP && s.sourceLine().startsWith("setp")));
    }

    private static List<Slowdown> slowdowns(String workload) {
        try (Program program = Device.cpu().load(Path.of("benches/workloads", workload, "kernel.ptx"))) {
            return program.kernel(program.kernelNames().get(0)).slowdowns();
        }
    }

    @Test
    void anUnusableTemporaryFolderIsPassedOver() throws Exception {
        assertMentions(run(0, "-Djava.io.tmpdir=missing", "answer"), "processors");
    }

    @Test
    void anUnsupportedPlatformIsNamed() throws Exception {
        assertMentions(run(1, "-Dos.arch=riscv64", "answer"), "no library for linux-riscv64");
    }
}
