package dev.sunda.test;

import static dev.sunda.test.MemoryTest.ints;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.sunda.Device;
import dev.sunda.DeviceBuffer;
import dev.sunda.DeviceEvent;
import dev.sunda.DeviceStream;
import dev.sunda.Grid;
import dev.sunda.Kernel;
import dev.sunda.KernelFaultException;
import dev.sunda.Sequence;
import dev.sunda.test.Fixtures.Gate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Streams, events and sequences. */
class StreamTest extends OnEveryDevice {
    private DeviceStream stream;

    @BeforeEach
    void open() {
        stream = device.newStream();
    }

    @AfterEach
    void closeStream() {
        stream.close();
    }

    /** Runs until the gate is opened. A driver may not load another kernel until then. */
    private CompletableFuture<Object> hold(Gate gate) {
        return stream.launch(kernel("count_until"), ONE, gate.memory(), device.allocate(4), 0, 1, device.allocate(4));
    }

    @Test
    void launchesOnBuffersAndOnArraysKeepTheirOrder() {
        DeviceBuffer cell = device.allocate(8);
        int[] last = new int[1];
        Gate gate = new Gate(device);
        List<CompletableFuture<Object>> results = new ArrayList<>();
        Kernel plain = kernel("exchange_int");
        Kernel returning = kernel("exchange_int([II)I");
        hold(gate);
        for (int i = 1; i <= 60; i += 3) {
            stream.launch(plain, ONE, cell, i, device.allocate(4));
            results.add(stream.launch(returning, ONE, cell, i + 1));
            stream.launch(plain, ONE, cell, i + 2, last);
        }
        DeviceEvent end = stream.mark();
        assertFalse(end.reached().isDone());
        gate.open();
        end.await();
        for (int i = 0; i < results.size(); i++) {
            assertEquals(3 * i + 1, results.get(i).getNow(null));
        }
        assertEquals(59, last[0]);
    }

    @Test
    void aWrongLaunchIsRefusedAtOnceAndHarmsNothing() {
        assertRefused(() -> stream.launch(kernel("answer"), ONE, 1f), "answer_param_0");
        assertNull(stream.launch(kernel("answer"), Grid.covering(0), new int[0]).join());
        assertEquals(42, stream.launch(kernel("answer()I"), ONE).join());
    }

    @Test
    void workOutlivesTheClosingOfAllThatItUses() {
        Gate gate = new Gate(device);
        Kernel answer = kernel("answer");
        hold(gate);
        DeviceBuffer out = device.allocate(4);
        DeviceBuffer alias = out.slice(0, 4);
        CompletableFuture<Object> done = stream.launch(answer, ONE, out);
        out.close();
        stream.close();
        assertThrows(IllegalStateException.class, () -> stream.launch(answer, ONE, alias));
        program.close();
        gate.open();
        done.join();
        assertArrayEquals(new int[] {42}, ints(alias));
    }

    @Test
    void aBusyStreamHoldsUpNoOther() throws Exception {
        Kernel answer = kernel("answer()I");
        answer.launch(ONE);
        Gate gate = new Gate(device);
        CompletableFuture<Object> held = hold(gate);
        gate.awaitRunning();
        assertEquals(42, device.newStream().launch(answer, ONE).join());
        gate.open();
        held.join();
    }

    @Test
    void aCallbackMayWaitForItsOwnStream() {
        Gate gate = new Gate(device);
        Kernel answer = kernel("answer()I");
        var nested = hold(gate).thenApply(unused -> stream.launch(answer, ONE).join());
        gate.open();
        assertEquals(42, nested.join());
    }

    @Test
    void cancellingFailsWhatFollows() throws Exception {
        Gate gate = new Gate(device);
        int[] out = new int[1];
        Kernel answer = kernel("answer");
        CompletableFuture<Object> held = hold(gate);
        CompletableFuture<Object> next = stream.launch(answer, ONE, out);
        gate.awaitRunning();
        held.cancel(false);
        assertThrows(CancellationException.class, next::join);
        gate.open();
        assertEquals(0, out[0]);
        assertEquals(42, kernel("answer()I").launch(ONE));
    }

    @Test
    void aFaultFailsWhatFollows() {
        assumeCpu();
        var fault = assertThrows(CompletionException.class, stream.launch(kernel("fail"), ONE)::join);
        assertInstanceOf(KernelFaultException.class, fault.getCause());
        assertSame(fault.getCause(), assertThrows(KernelFaultException.class, stream.mark()::await));
    }

    @Test
    void eventsTimeTheWorkBetweenThem() throws Exception {
        Gate gate = new Gate(device);
        DeviceEvent start = stream.mark();
        hold(gate);
        DeviceEvent end = stream.mark();
        gate.awaitRunning();
        Thread.sleep(21);
        gate.open();
        assertTrue(end.since(start).toMillis() >= 20);
        assertEquals(Duration.ZERO, end.since(end));
        assertRefused(() -> start.since(end), "later");
    }

    @Test
    void aSequenceRunsOnlyWhenReplayedAndKeepsWhatItUses() {
        Kernel saxpy = kernel("saxpy");
        DeviceBuffer one = device.upload(new float[] {1});
        DeviceBuffer y = device.upload(new float[1]);
        Sequence sequence = device.record(it -> it.launch(saxpy, ONE, 1, 1f, one, y)
                .launch(saxpy, Grid.covering(0), 1, 9f, one, y)
                .launch(saxpy, ONE, 1, 1f, y, y));
        one.close();
        program.close();
        sequence.replay();
        stream.replay(sequence);
        CompletableFuture<Void> third = stream.replay(sequence);
        sequence.close();
        third.join();
        float[] result = new float[1];
        y.copyTo(result);
        assertEquals(14f, result[0]);
        assertThrows(IllegalStateException.class, sequence::replay);
        device.record(it -> {}).replay();
    }

    @Test
    void aSequenceTakesOnlyWhatStaysOnTheDevice() {
        assertRefused(() -> device.record(it -> it.launch(kernel("answer"), ONE, new int[1])), "answer_param_0");
        assertRefused(() -> device.record(it -> it.launch(kernel("answer()I"), ONE)), "results");
        List<Sequence.Recorder> leaked = new ArrayList<>();
        device.record(leaked::add);
        assertThrows(IllegalStateException.class, () -> leaked.get(0).launch(kernel("weigh"), ONE));

        assumeGpu();
        assertRefused(() -> Device.cpu().record(it -> it.launch(kernel("weigh"), ONE)), "CPU", device.name());
    }

    @Test
    void aReplayFaultsAndStopsAsALaunchDoes() {
        assumeCpu();
        Sequence failing = device.record(it -> it.launch(kernel("weigh"), ONE).launch(kernel("fail"), ONE));
        assertEquals(
                "fail",
                assertThrows(KernelFaultException.class, failing::replay).kernel());
        Sequence endless = device.record(it -> it.launch(kernel("endless"), ONE, device.allocate(4)));
        assertThrows(CancellationException.class, () -> endless.replay(Duration.ofMillis(20)));
    }
}
