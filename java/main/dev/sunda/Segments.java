package dev.sunda;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.Buffer;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/**
 * Direct buffers that are views of a {@code MemorySegment}. Closing an arena unmaps those even during a JNI call.
 * Only a foreign call holds an arena open, so a launch runs inside one that leads straight back to Java.
 */
final class Segments {
    static final boolean CAN_HOLD = Runtime.version().feature() >= 22;

    /** Each takes a nested foreign call, in which running out of stack would end the JVM. */
    static final int MAX_HELD = 32;

    private static final Field SEGMENT = segmentField();

    private Segments() {}

    private static Field segmentField() {
        try {
            return Buffer.class.getDeclaredField("segment");
        } catch (NoSuchFieldException e) {
            throw new LinkageError("Sunda cannot tell who owns a direct buffer on this JDK", e);
        }
    }

    static boolean isInSegment(Buffer buffer) {
        return Native.isSet(buffer, SEGMENT);
    }

    /** Throws instead if an arena is closed, or confined to another thread. */
    static void whileHolding(List<Buffer> buffers, Runnable work) {
        if (buffers.isEmpty()) {
            work.run();
            return;
        }
        // The task catches everything: an exception that left an upcall would end the JVM.
        FutureTask<Void> task = new FutureTask<>(() -> whileHolding(buffers.subList(1, buffers.size()), work), null);
        try {
            RoundTrip.TASK.set(task);
            RoundTrip.CALL.invokeExact(buffers.get(0));
            task.get();
        } catch (ExecutionException e) {
            throw unchecked(e.getCause());
        } catch (Throwable e) {
            throw unchecked(e);
        } finally {
            RoundTrip.TASK.remove();
        }
    }

    static RuntimeException unchecked(Throwable thrown) {
        if (thrown instanceof Error error) {
            throw error;
        }
        return thrown instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(thrown);
    }

    /** A downcall to an upcall. It takes 50 ms to make, and reflection, since Sunda is compiled for Java 17. */
    private static final class RoundTrip {
        static final ThreadLocal<Runnable> TASK = new ThreadLocal<>();
        static final MethodHandle CALL = link();

        private static MethodHandle link() {
            try {
                Class<?> linkers = foreign("Linker");
                Class<?> segments = foreign("MemorySegment");
                Class<?> descriptors = foreign("FunctionDescriptor");
                Class<?> arenas = foreign("Arena");
                Object[] layouts = (Object[]) Array.newInstance(foreign("MemoryLayout"), 1);
                layouts[0] = foreign("ValueLayout").getField("ADDRESS").get(null);
                Object descriptor =
                        descriptors.getMethod("ofVoid", layouts.getClass()).invoke(null, (Object) layouts);
                Object options = Array.newInstance(foreign("Linker$Option"), 0);
                Object linker = linkers.getMethod("nativeLinker").invoke(null);
                Method upcall =
                        linkers.getMethod("upcallStub", MethodHandle.class, descriptors, arenas, options.getClass());
                Method downcall = linkers.getMethod("downcallHandle", segments, descriptors, options.getClass());

                MethodHandles.Lookup lookup = MethodHandles.lookup();
                MethodHandle runTask = lookup.findStatic(RoundTrip.class, "runTask", MethodType.methodType(void.class));
                MethodHandle target = MethodHandles.dropArguments(runTask, 0, segments);
                Object stub = upcall.invoke(
                        linker, target, descriptor, arenas.getMethod("global").invoke(null), options);
                MethodHandle call = (MethodHandle) downcall.invoke(linker, stub, descriptor, options);
                return MethodHandles.filterArguments(
                        call, 0, lookup.unreflect(segments.getMethod("ofBuffer", Buffer.class)));
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("could not link to java.lang.foreign", e);
            }
        }

        private static Class<?> foreign(String name) throws ClassNotFoundException {
            return Class.forName("java.lang.foreign." + name);
        }

        static void runTask() {
            TASK.get().run();
        }
    }
}
