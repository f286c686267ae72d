package dev.sunda.test;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.KernelCompileException;
import dev.sunda.KernelFaultException;
import dev.sunda.KernelSource;
import dev.sunda.Program;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SourceTest extends OnEveryDevice {
    private static final String FILL = "__global__ void fill(int* out) {\n    out[threadIdx.x] = VALUE;\n}\n";

    private static KernelSource cuda(String code) {
        assumeTrue(KernelSource.canCompileCuda(), "NVRTC is not installed");
        return KernelSource.cuda(code);
    }

    private int filled(KernelSource source) {
        try (Program own = device.load(source)) {
            return (Integer) own.kernel("fill()I").launch(ONE);
        }
    }

    private static KernelSource shipped(KernelSource source) throws IOException, ClassNotFoundException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(source);
        }
        return (KernelSource) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    @Test
    void copiesOfASourceShareItsKernels() throws Exception {
        KernelSource source = KernelSource.resource(SourceTest.class, "/api.ptx");
        assertSame(source.kernel(device, "answer()I"), shipped(source).kernel(device, "answer()I"));
        assertNotSame(
                source.kernel(device, "answer()I"),
                KernelSource.of(source.text() + " ").kernel(device, "answer()I"));
        interface Answers {
            int answer(Grid grid);
        }
        assertEquals(42, shipped(source).bind(device, Answers.class).answer(ONE));
    }

    @Test
    void whatIsMissingIsNamed() {
        assertRefused(() -> device.load(SourceTest.class, "api.ptx"), "/dev/sunda/test/api.ptx");
        assertThrows(
                IllegalStateException.class, () -> KernelSource.of(Fixtures.API).withOptions("-DX"));
        assertMentions(
                assertThrows(IllegalStateException.class, () -> Device.gpu(99)).getMessage(), "no GPU 99");
    }

    @Test
    void aStringThatIsNotCodeGetsAHint() {
        assertMentions(
                assertThrows(KernelCompileException.class, () -> device.load(FILL))
                        .getMessage(),
                "KernelSource.cuda");
        assertMentions(
                assertThrows(KernelCompileException.class, () -> device.load("a.ptx"))
                        .getMessage(),
                "Path.of");
    }

    @Test
    void theUsualHeadersAreThere() {
        assertEquals(3, filled(cuda("""
                #include <assert.h>
                #include <cuda_runtime.h>
                #include <math.h>
                #include <stdint.h>
                #include <stdio.h>
                __global__ void fill(int32_t* out) {
                    assert(sizeof(uint64_t) == 8);
                    *out = fminf(floorf(M_PI), INFINITY);
                    if (*out != 3) printf("%f", NAN);
                }
                """)));
    }

    @Test
    void cudaTakesOptionsAndHeaders() throws Exception {
        assertEquals(3, filled(shipped(cuda(FILL).withOptions("-DVALUE=3"))));
        KernelSource including = cuda("#include \"value.h\"\n" + FILL).withHeader("value.h", "#define VALUE 4");
        assertEquals(4, filled(shipped(including)));
        KernelSource ptx = including.compile();
        assertMentions(ptx.text(), ".entry");
        assertEquals(4, filled(ptx));
        assertEquals(
                800,
                filled(cuda("#ifdef __CUDA_ARCH__\n#define VALUE __CUDA_ARCH__\n#endif\n" + FILL)
                        .withOptions("-arch=compute_80")));
        assertRefused(() -> filled(including.withOptions("--nonsense")), "--nonsense");
        assertRefused(() -> filled(cuda("\0" + FILL)), "NUL");
    }

    @Test
    void cudaLoadsFromFilesAsPeopleSaveThem(@TempDir Path folder) throws IOException {
        Files.writeString(folder.resolve("five.h"), "#define FIVE 5");
        String saved = cuda("\ufeff// é\n#include \"five.h\"\n#define VALUE\tFIVE\n" + FILL + "\0")
                .text()
                .replace("\n", "\r\n");
        try (Program file = device.load(Files.writeString(folder.resolve("my fill.cu"), saved));
                Program resource = device.load(SourceTest.class, "/typed.cu")) {
            assertEquals(5, file.kernel("fill()I").launch(ONE));
            double[] values = {1, 2};
            resource.kernel("scale<double>").launch(Grid.covering(2), values, 3.0);
            assertArrayEquals(new double[] {3, 6}, values);
        }
    }

    @Test
    void errorsAndFaultsNameTheLineOfCuda() {
        KernelSource source = cuda(FILL);
        var error = assertThrows(KernelCompileException.class, () -> device.load(source));
        assertMentions(error.getMessage(), "source.cu", "\"VALUE\" is undefined");
        assertEquals(2, error.line());
        assertEquals(error.sourceLine().indexOf("VALUE") + 1, error.column());

        assumeCpu();
        try (Program own = device.load(source.withOptions("-DVALUE=1"))) {
            var fault = assertThrows(
                    KernelFaultException.class, () -> own.kernel("fill").launch(ONE, new int[0]));
            assertMentions(fault.getMessage(), "compiled from source.cu:2", "kernel `fill`");
        }
    }
}
