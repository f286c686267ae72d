package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.Device;
import dev.sunda.KernelSource;
import dev.sunda.Program;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Compiles the code in the README and the manual, follows their links, and runs the README's program. */
class ManualTest extends Forked {
    private static final Path README = Path.of("README.md");

    /** What a fragment may use without declaring it. */
    private static final String SCOPE = """
            import dev.sunda.*;
            import java.lang.reflect.*;
            import java.nio.*;
            import java.nio.file.*;
            import java.time.*;
            import java.util.*;
            import java.util.concurrent.*;
            %s
            class Page {
                static Device device; static Program program; static Kernel kernel; static Grid grid;
                static int n; static float[] x, y; static Object[] args; static byte[] code;
            """;

    static List<Path> pages() throws IOException {
        try (Stream<Path> manual = Files.list(Path.of("docs"))) {
            return Stream.concat(Stream.of(README, Path.of("examples/README.md")), manual.sorted())
                    .filter(page -> page.toString().endsWith(".md"))
                    .toList();
        }
    }

    private static List<String> find(Path page, String regex) throws IOException {
        return Pattern.compile(regex, Pattern.DOTALL | Pattern.MULTILINE)
                .matcher(Files.readString(page))
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static List<String> blocks(Path page, String language) throws IOException {
        return find(page, "^ *```" + language + "\n(.*?)^ *```$");
    }

    /** Each fragment is nested in the one before, so that it may use that one's names, or declare them anew. */
    @ParameterizedTest
    @MethodSource("pages")
    void javaCompiles(Path page) throws IOException {
        boolean hasSegments = Runtime.version().feature() >= 22;
        List<Path> files = new ArrayList<>();
        StringBuilder fragments = new StringBuilder(SCOPE.formatted(hasSegments ? "import java.lang.foreign.*;" : ""));
        int depth = 0;
        boolean skipped = false;
        for (String block : blocks(page, "java")) {
            if (block.startsWith("import ")) {
                files.add(Files.writeString(folder.resolve("Program" + files.size() + ".java"), block));
            } else if (block.contains("MemorySegment") && !hasSegments) {
                skipped = true;
            } else {
                boolean isMembers = block.matches("(?s)(static|public|private|record|interface|class|@).*\n}\n");
                String shape =
                        isMembers ? "class In%d { %s void run() {\n" : "class In%d { void run() throws Exception { %s";
                fragments.append(shape.formatted(depth++, block));
            }
        }
        files.add(Files.writeString(folder.resolve("Page.java"), fragments + "}}".repeat(depth) + "}"));

        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        StringWriter errors = new StringWriter();
        try (StandardJavaFileManager manager = javac.getStandardFileManager(null, null, null)) {
            List<String> options = List.of("-proc:none", "-encoding", "UTF-8", "-d", folder.toString());
            var task = javac.getTask(errors, manager, null, options, null, manager.getJavaFileObjectsFromPaths(files));
            assertTrue(task.call(), errors::toString);
        }
        assumeTrue(!skipped, "a MemorySegment in " + page + " needs Java 22");
    }

    @ParameterizedTest
    @MethodSource("pages")
    void kernelsCompile(Path page) throws IOException {
        for (String block : blocks(page, "cuda")) {
            assumeTrue(KernelSource.canCompileCuda(), "NVRTC is not installed");
            try (Program program = Device.cpu().load(KernelSource.cuda(block))) {
                assertFalse(program.kernelNames().isEmpty(), block);
                program.kernelNames().forEach(program::kernel);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void linksLeadSomewhere(Path page) throws IOException {
        for (String link : find(page, "(?<!!)\\[[^\\[\\]]*\\]\\(([\\w./#-]+)\\)")) {
            String[] parts = link.split("#");
            Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
            assertTrue(Files.exists(target), link);
            if (parts.length > 1) {
                Stream<String> anchors = find(target, "^#+ ([^\n]+)").stream()
                        .map(heading -> heading.replaceAll("[^\\w -]", "").replace(' ', '-'));
                assertTrue(anchors.anyMatch(parts[1]::equalsIgnoreCase), link);
            }
        }
    }

    @Test
    void theReadmesProgramPrintsWhatItSays() throws Exception {
        assumeTrue(KernelSource.canCompileCuda(), "NVRTC is not installed");
        Files.writeString(folder.resolve("saxpy.cu"), blocks(README, "cuda").get(0));
        Files.writeString(folder.resolve("Saxpy.java"), blocks(README, "java").get(0));
        String nvrtc = System.getProperty("sunda.nvrtc");
        if (nvrtc != null) {
            environment.put("CUDA_HOME", Path.of(nvrtc).toAbsolutePath().toString());
        }
        String promised = find(README, "println[^\n]*// ([^\n]*)").get(0);
        OnEveryDevice.assertMentions(java(folder.toFile(), 0, "Saxpy.java"), promised);
    }
}
