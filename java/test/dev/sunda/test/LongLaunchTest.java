package dev.sunda.test;

import static dev.sunda.test.Fixtures.inBackground;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.test.Fixtures.Gate;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LongLaunchTest extends OnEveryDevice {
    @ParameterizedTest
    @ValueSource(ints = {1, 100_000})
    void anInterruptStopsAnEndlessKernel(int blocks) {
        assumeCpu();
        Gate gate = new Gate().interruptingThisThread();
        Grid grid = Grid.of(blocks).withBlock(64);
        assertThrows(CancellationException.class, () -> kernel("endless").launch(grid, gate.memory()));
        assertTrue(Thread.interrupted());
        assertEquals(42, kernel("answer()I").launch(ONE));
    }

    @Test
    void aDeadlineStopsAnEndlessKernel() {
        assumeCpu();
        Kernel endless = kernel("endless");
        var stop =
                assertThrows(CancellationException.class, () -> endless.launch(Duration.ofMillis(50), ONE, new int[1]));
        assertMentions(stop.getMessage(), "deadline of 50.0 ms");
        assertEquals(42, kernel("answer()I").launch(Duration.ofSeconds(Long.MAX_VALUE), ONE));
    }

    @Test
    void aLaunchThatIsCancelledAlreadyDoesNotStart() {
        int[] out = new int[1];
        Kernel answer = kernel("answer");
        assertThrows(CancellationException.class, () -> answer.launch(Duration.ZERO, ONE, out));
        Thread.currentThread().interrupt();
        assertThrows(CancellationException.class, () -> answer.launch(ONE, out));
        assertTrue(Thread.interrupted());
        assertEquals(0, out[0]);
    }

    @Test
    void anEndlessKernelHoldsUpNoOther() throws Exception {
        assumeCpu();
        Gate gate = new Gate();
        Future<?> endless =
                inBackground(() -> kernel("endless").launch(Grid.of(1000).withBlock(32), gate.memory()));
        gate.awaitRunning();
        assertEquals(64_000, kernel("count_threads()I").launch(Grid.of(1000).withBlock(64)));
        assertTrue(endless.cancel(true));
    }

    @Test
    void launchesAndJavaWritingPartsOfOneArrayLoseNothing() throws Exception {
        Scenarios.shareAnArray(program);
    }

    @Test
    void theCollectorRunsDuringAKernelOfOneWarp() throws Exception {
        Scenarios.collectDuringAKernel(program);
    }
}
