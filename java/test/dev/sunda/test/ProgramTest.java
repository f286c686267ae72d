package dev.sunda.test;

import static dev.sunda.test.Fixtures.ptx;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.KernelCompileException;
import dev.sunda.Program;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProgramTest extends OnEveryDevice {
    private static final String ANSWER = ptx("(.param .u64 out)", "ld.param.u64 %d0, [out];\nst.global.u32 [%d0], 42;");

    private static void assertAnswers(Program loaded) {
        try (loaded) {
            assertEquals(List.of("k"), loaded.kernelNames());
            assertEquals(42, loaded.kernel("k()I").launch(ONE));
        }
    }

    @Test
    void aSourceWorksAsPeopleSaveIt(@TempDir Path folder) throws IOException {
        String saved = "\ufeff// größe 核 😀\r\n" + ANSWER.replace("\n", "\r\n").replace(' ', '\t') + "\0";
        assertAnswers(device.load(saved));
        assertAnswers(device.load(Files.writeString(folder.resolve("a kernel.ptx"), saved)));
        assertAnswers(device.load(("// größe\n" + ANSWER).getBytes(StandardCharsets.ISO_8859_1)));
    }

    @Test
    void aCompileErrorShowsItsPlace() {
        String line = "/* 😀 */ frobnicate.u32 %r0;";
        String ptx = ptx("()", line).replace("\n", "\r\n");
        var error = assertThrows(KernelCompileException.class, () -> launchOnce(ptx, ONE));
        assertEquals(6, error.line());
        assertEquals(9, error.column());
        assertEquals(line, error.sourceLine());
        assertMentions(error.getMessage(), "line 6, column 9", line);
    }

    @Test
    void whatIsNotAProgramIsRefused() {
        byte[] noise = new byte[100_000];
        new Random(1).nextBytes(noise);
        assertThrows(KernelCompileException.class, () -> device.load(noise));
        assertThrows(KernelCompileException.class, () -> device.load(""));
        assertThrows(KernelCompileException.class, () -> device.load("__global__ void k() {}"));
        assertThrows(KernelCompileException.class, () -> launchOnce(ANSWER.substring(0, ANSWER.indexOf("42")), ONE));
    }

    @Test
    void deepNestingNeedsNoneOfTheCallersStack() throws Exception {
        var task = new FutureTask<>(() -> {
            assertAnswers(device.load(ANSWER.replace("42", "(".repeat(50) + "42" + ")".repeat(50))));
            String hostile = ANSWER.replace("42", "(".repeat(1_000_000));
            return assertThrows(KernelCompileException.class, () -> launchOnce(hostile, ONE, new int[1]));
        });
        new Thread(null, task, "small", 200 << 10).start();
        assertEquals(7, task.get().line());
    }

    @Test
    void aMissingKernelListsThoseThatExist() {
        assertRefused(() -> kernel("saxpi"), "no kernel \"saxpi\"", "saxpy");
    }

    @Test
    void filesThatAreMissingOrHugeAreRefused(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("huge.ptx");
        assertMentions(
                assertThrows(UncheckedIOException.class, () -> device.load(file))
                        .getMessage(),
                "huge.ptx");
        try (var sparse = new RandomAccessFile(file.toFile(), "rw")) {
            sparse.setLength((256 << 20) + 1);
        }
        assertRefused(() -> device.load(file), "256 MB");
    }
}
