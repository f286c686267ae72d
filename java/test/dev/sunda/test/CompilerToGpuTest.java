package dev.sunda.test;

import static dev.sunda.CompilerToGPU.deviceDetach;
import static dev.sunda.CompilerToGPU.deviceInit;
import static dev.sunda.CompilerToGPU.disposeKernel;
import static dev.sunda.CompilerToGPU.executeKernel0;
import static dev.sunda.CompilerToGPU.executeParallel;
import static dev.sunda.CompilerToGPU.generateKernel;
import static dev.sunda.test.Fixtures.inBackground;
import static dev.sunda.test.OnEveryDevice.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.sunda.Device;
import dev.sunda.KernelCompileException;
import dev.sunda.KernelFaultException;
import dev.sunda.test.Fixtures.Gate;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CompilerToGpuTest {
    private static final byte[] CODE = Fixtures.API.getBytes(StandardCharsets.UTF_8);
    private static final Object[] NONE = {};

    @AfterEach
    void detach() {
        deviceDetach();
    }

    @Test
    void aKernelRunsOnArraysAndReturnsItsResult() throws Exception {
        float[] y = {10, 20, 30};
        assertNull(executeKernel0(generateKernel(CODE, "saxpy"), 3, new Object[] {3, 2f, new float[] {1, 2, 3}, y}));
        assertArrayEquals(new float[] {12, 24, 36}, y);
        long answer = generateKernel(CODE, "answer()I");
        assertEquals(42, inBackground(() -> executeKernel0(answer, 1, NONE)).get());
    }

    @Test
    void executeParallelRunsOneBlock() {
        assertEquals(60, executeParallel(generateKernel(CODE, "count_threads()I"), 3, 4, 5, NONE));
    }

    @Test
    void detachingDisposesOfKernelsAndCanBeUndone() {
        long kernel = generateKernel(CODE, "answer()I");
        assertTrue(deviceInit() && deviceInit());
        assertEquals(42, executeKernel0(kernel, 1, NONE));
        assertTrue(deviceDetach() && deviceDetach());
        assertThrows(IllegalStateException.class, () -> executeKernel0(kernel, 1, NONE));
        assertEquals(42, executeKernel0(generateKernel(CODE, "answer()I"), 1, NONE));
    }

    @Test
    void staleAndMadeUpHandlesThrow() {
        long stale = generateKernel(CODE, "answer()I");
        disposeKernel(stale);
        long live = generateKernel(CODE, "answer()I");
        for (long handle : new long[] {stale, 0, 1, 42, -1, live + 1, live ^ 1L << 32}) {
            assertThrows(IllegalStateException.class, () -> executeKernel0(handle, 1, NONE));
            assertThrows(IllegalStateException.class, () -> disposeKernel(handle));
        }
    }

    @Test
    void badCallsThrow() {
        long kernel = generateKernel(CODE, "answer");
        assertRefused(() -> generateKernel(null, "answer"), "targetCode");
        assertRefused(() -> generateKernel(CODE, null), "name");
        assertRefused(() -> generateKernel(CODE, "question"), "question");
        assertRefused(() -> executeKernel0(kernel, -1, NONE), "jobSize");
        assertRefused(() -> executeKernel0(kernel, 1, null), "args");
        assertRefused(() -> executeKernel0(kernel, 1, NONE), "takes 1");
        assertRefused(() -> executeKernel0(kernel, 1, new Object[] {"x"}), "answer_param_0", "String");
        assertThrows(KernelCompileException.class, () -> generateKernel(new byte[] {'}'}, "k"));
    }

    @Test
    void faultsAndInterruptsPassThroughTheNativeFrame() {
        assumeTrue(Device.preferred() == Device.cpu(), "a GPU neither checks bounds nor stops");
        long answer = generateKernel(CODE, "answer");
        assertThrows(KernelFaultException.class, () -> executeKernel0(answer, 1, new Object[] {new int[0]}));

        long endless = generateKernel(CODE, "endless");
        Gate gate = new Gate().interruptingThisThread();
        assertThrows(CancellationException.class, () -> executeKernel0(endless, 1, new Object[] {gate.memory()}));
        assertTrue(Thread.interrupted());
    }
}
