package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

/** A subclass's tests need JVMs of their own. */
@Tag("forked")
abstract class Forked {
    static final String TRACE = "-Dsunda.TraceGPUInteraction=true ";

    @TempDir
    Path folder;

    /** What is added to the environment of the JVMs. */
    final Map<String, String> environment = new HashMap<>();

    /** Runs a JVM in {@code directory}, checks its exit status, and returns all that it printed. */
    String java(File directory, int status, String arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--class-path=" + System.getProperty("java.class.path"),
                "-Djava.io.tmpdir=" + Files.createDirectories(folder.resolve("tmp"))));
        if (!arguments.contains("native-access")) {
            command.add("--enable-native-access=ALL-UNNAMED");
        }
        command.addAll(List.of(arguments.trim().split(" +")));
        Path log = folder.resolve("log");
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().putAll(environment);
        Process jvm = builder.directory(directory)
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            assertTrue(jvm.waitFor(1, TimeUnit.MINUTES), "the JVM hung");
        } finally {
            jvm.destroyForcibly();
        }
        String output = Files.readString(log);
        assertEquals(status, jvm.exitValue(), output);
        return output;
    }

    String run(int status, String flags, String scenarios) throws IOException, InterruptedException {
        return java(folder.toFile(), status, flags + " " + Scenarios.class.getName() + " " + scenarios);
    }
}
