package dev.sunda.test;

import static dev.sunda.test.Fixtures.inBackground;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.sunda.DeviceBuffer;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.KernelFaultException;
import dev.sunda.Program;
import dev.sunda.test.Fixtures.Gate;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LifetimeTest extends OnEveryDevice {
    @Test
    void aClosedProgramAndItsKernelsThrow() {
        Kernel answer = kernel("answer()I");
        program.close();
        program.close();
        assertThrows(IllegalStateException.class, () -> answer.launch(ONE));
        assertThrows(IllegalStateException.class, () -> kernel("answer"));
        assertThrows(IllegalStateException.class, () -> program.variable("total"));
        assertThrows(IllegalStateException.class, program::kernelNames);
    }

    @Test
    void aClosedBufferThrows() {
        DeviceBuffer buffer = device.upload(new int[1]);
        buffer.close();
        buffer.close();
        var error =
                assertThrows(IllegalStateException.class, () -> kernel("answer").launch(ONE, buffer));
        assertMentions(error.getMessage(), "answer_param_0", "closed");
        assertThrows(IllegalStateException.class, () -> buffer.copyTo(new int[1]));
        assertThrows(IllegalStateException.class, buffer::address);
    }

    @Test
    void closingWhatALaunchUsesWaitsForItsEnd() throws Exception {
        Gate gate = new Gate(device);
        DeviceBuffer counts = device.upload(new int[1]);
        Kernel kernel = kernel("count_until");
        Future<?> launch = inBackground(() -> kernel.launch(ONE, gate.memory(), counts, 0, 1, new int[1]));
        gate.awaitRunning();
        counts.close();
        program.close();
        Thread.sleep(20);
        gate.open();
        assertNull(launch.get());
    }

    @Test
    void anUnreachableBufferIsFreedButAKernelKeepsItsProgram() {
        assumeCpu();
        Kernel answer = device.load(Fixtures.API).kernel("answer");
        long address = device.allocate(4).address();
        assertThrows(KernelFaultException.class, () -> {
            while (true) {
                answer.launch(ONE, address);
                System.gc();
            }
        });
        int[] out = new int[1];
        answer.launch(ONE, out);
        assertEquals(42, out[0]);
    }

    @Test
    void manyThreadsLoadLaunchAndCloseAtOnce() throws Exception {
        int n = 10_000;
        int[] expected = IntStream.range(0, n).toArray();
        var threads = IntStream.range(0, 6)
                .mapToObj(thread -> inBackground(() -> {
                    for (int round = 0; round < 20; round++) {
                        int[] out = new int[n];
                        try (Program own = device.load(Fixtures.API);
                                DeviceBuffer buffer = device.upload(out)) {
                            (round % 5 == 0 ? own : program)
                                    .kernel("number")
                                    .launch(Grid.covering(n).withBlock(100), buffer);
                            buffer.copyTo(out);
                        }
                        assertArrayEquals(expected, out);
                        assertEquals(42, kernel("answer()I").launch(ONE));
                    }
                    return thread;
                }));
        for (Future<?> thread : threads.toList()) {
            thread.get();
        }
    }
}
