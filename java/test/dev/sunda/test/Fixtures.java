package dev.sunda.test;

import dev.sunda.Device;
import dev.sunda.DeviceBuffer;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** What tests share with the JVMs that they start. */
final class Fixtures {
    static final String API = resource("/api.ptx");

    private Fixtures() {}

    static String resource(String name) {
        try (InputStream in = Fixtures.class.getResourceAsStream(name)) {
            return new String(in.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A module with one kernel, {@code k}, whose body starts on line 6. */
    static String ptx(String signature, String body) {
        return """
                .version 8.0
                .target sm_75
                .address_size 64
                .visible .entry k%s {
                .reg .b32 %%r<8>; .reg .b64 %%d<8>;
                %s
                ret;
                }
                """.formatted(signature, body);
    }

    static ByteBuffer direct(int bytes) {
        return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
    }

    static <T> FutureTask<T> inBackground(Callable<T> work) {
        FutureTask<T> task = new FutureTask<>(work);
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return task;
    }

    /** Through which a test learns that {@code count_until} is running, and ends it. */
    record Gate(DeviceBuffer memory, ByteBuffer view) {
        private static final VarHandle INTS =
                MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.nativeOrder());

        Gate() {
            this(Device.cpu());
        }

        Gate(Device device) {
            this(device.allocateMapped(2 * Integer.BYTES));
        }

        private Gate(DeviceBuffer memory) {
            this(memory, memory.asByteBuffer());
        }

        void awaitRunning() throws InterruptedException {
            while ((int) INTS.getVolatile(view, 0) == 0) {
                Thread.sleep(1);
            }
        }

        /** Interrupts the caller as soon as a kernel is running. */
        Gate interruptingThisThread() {
            Thread caller = Thread.currentThread();
            inBackground(() -> {
                awaitRunning();
                caller.interrupt();
                return null;
            });
            return this;
        }

        void open() {
            INTS.setVolatile(view, Integer.BYTES, 1);
        }
    }
}
