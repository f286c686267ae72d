package dev.sunda;

import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.util.ArrayList;
import java.util.List;

/** One call of a kernel: packs its arguments as {@code src/jvm/frame.rs} reads them, and runs its slices. */
final class Launch extends Work {
    /** More than any GPU takes. Finding aliases takes time that grows with the square of this. */
    private static final int MAX_ARGUMENTS = 8192;

    private static final long NOT_STARTED = 0;

    private static final int RESULT_TYPE = 0;
    private static final int RESULT_BITS = 1;
    private static final int KERNEL = 2;
    private static final int GRID = 3;
    private static final int ARGUMENTS = 11;
    private static final int WORDS_PER_ARGUMENT = 3;

    private static final int SCALAR = 1;
    private static final int DEVICE_BUFFER = 2;
    private static final int ARRAY = 3;
    private static final int DIRECT = 4;
    private static final int READ_ONLY_DIRECT = 5;

    /** In an argument's first word, with the index at which a slice starts in the upper half. */
    private static final long OVERLAPS = 1 << 16;

    private final long[] frame;

    /** The distinct arrays and direct buffers. The caller's own array could change after it is checked. */
    private Object[] memory;

    private int memoryCount;

    /** The direct buffers that {@link #memory} holds slices of, at the same indices. */
    private Buffer[] sliced;

    /** Those direct buffers whose memory an arena could free. */
    private List<Buffer> inSegments;

    /** The parts of arrays that {@link #memory} holds, at the same indices. Null until a slice is seen. */
    private ArraySlice<?>[] parts;

    Launch(long kernel, Grid grid, Object[] args, long timeoutNanos) {
        super(timeoutNanos);
        if (args == null) {
            throw new IllegalArgumentException("args is null; write (Object) null to pass one null pointer");
        }
        if (args.length > MAX_ARGUMENTS) {
            throw new IllegalArgumentException("a launch has at most " + MAX_ARGUMENTS + " arguments");
        }
        frame = new long[ARGUMENTS + WORDS_PER_ARGUMENT * args.length];
        frame[KERNEL] = kernel;
        grid.pack(frame, GRID);
        for (int i = 0; i < args.length; i++) {
            pack(i, args[i], args.length);
        }
        if (parts != null) {
            finishSlices(args.length);
        }
    }

    static Object run(long kernel, Grid grid, Object[] args, long timeoutNanos) {
        Object result = new Launch(kernel, grid, args, timeoutNanos).finish(NOT_STARTED);
        // A DeviceBuffer is packed as a bare handle, which the cleaner could otherwise close.
        Reference.reachabilityFence(args);
        return result;
    }

    /** Checks the launch and puts it in a stream. Gives what {@link #finish} takes. */
    long submit(long stream) {
        return Native.submit(stream, frame, frame.length, memory);
    }

    void record(long recording) {
        Native.record(recording, frame, frame.length, memory);
    }

    @Override
    Object finish(long submitted) {
        return Flight.isOn() ? Events.launch(frame[KERNEL], () -> runAll(submitted)) : runAll(submitted);
    }

    private Object runAll(long submitted) {
        if (inSegments == null) {
            runFrom(submitted);
        } else {
            Segments.whileHolding(inSegments, () -> runFrom(submitted));
        }
        return Primitives.box((char) frame[RESULT_TYPE], frame[RESULT_BITS]);
    }

    private void runFrom(long submitted) {
        checkCancelled();
        long rest = submitted == NOT_STARTED ? Native.start(frame, frame.length, memory) : submitted;
        if (rest != 0) {
            runSlices(rest);
        }
    }

    @Override
    long resume(long rest) {
        return Native.resume(rest, frame, frame.length, memory);
    }

    @Override
    void cancel(long rest) {
        Native.cancel(rest);
    }

    private void pack(int index, Object arg, int count) {
        char box = Primitives.ofBox(arg);
        if (box != Primitives.NONE) {
            put(index, SCALAR, box, Primitives.unbox(box, arg), 0);
            return;
        }
        char element = Primitives.ofArray(arg);
        if (element != Primitives.NONE) {
            int place = placeOf(arg, memory, count);
            memory[place] = arg;
            put(index, ARRAY, element, place, Array.getLength(arg));
        } else if (arg instanceof DeviceBuffer buffer) {
            put(index, DEVICE_BUFFER, Primitives.NONE, buffer.handle(), 0);
        } else if (arg instanceof Buffer buffer) {
            packDirect(index, buffer, count);
        } else if (arg instanceof ArraySlice<?> slice) {
            packSlice(index, slice, count);
        } else if (arg != null && SegmentArgument.isSegment(arg)) {
            packSegment(index, SegmentArgument.of(arg), count);
        } else if (arg != null) {
            String type = arg.getClass().getTypeName();
            throw refusal(index, "is given a " + type + ", but kernels take only primitives, their arrays and buffers");
        }
    }

    /** Leaves its place in {@link #memory} empty, where the whole array would otherwise be taken for an alias. */
    private void packSlice(int index, ArraySlice<?> slice, int count) {
        if (slice.length() == Array.getLength(slice.array())) {
            pack(index, slice.array(), count);
            return;
        }
        if (parts == null) {
            parts = new ArraySlice<?>[count];
        }
        ArraySlice<?> first = slice;
        for (int place = 0; place < memoryCount; place++) {
            first = slice.equals(parts[place]) ? parts[place] : first;
        }
        int place = placeOf(first, parts, count);
        parts[place] = first;
        put(index, ARRAY, Primitives.ofArray(slice.array()), place, slice.length());
    }

    private void finishSlices(int count) {
        for (int place = 0; place < memoryCount; place++) {
            if (parts[place] != null) {
                memory[place] = parts[place].array();
            } else if (!(memory[place] instanceof Buffer)) {
                parts[place] = ArraySlice.of(memory[place], 0, Array.getLength(memory[place]));
            }
        }
        for (int at = ARGUMENTS; at < ARGUMENTS + WORDS_PER_ARGUMENT * count; at += WORDS_PER_ARGUMENT) {
            if ((byte) frame[at] == ARRAY) {
                ArraySlice<?> own = parts[(int) frame[at + 1]];
                frame[at] |= (long) own.offset() << Integer.SIZE;
                for (int place = 0; place < memoryCount; place++) {
                    frame[at] |= parts[place] != own && own.overlaps(parts[place]) ? OVERLAPS : 0;
                }
            }
        }
    }

    private void packSegment(int index, SegmentArgument segment, int count) {
        if (segment.problem() != null) {
            throw refusal(index, segment.problem());
        }
        if (segment.memory() instanceof Buffer start) {
            int place = placeOf(start, memory, count);
            memory[place] = start;
            noteSegment(index, start);
            put(index, start.isReadOnly() ? READ_ONLY_DIRECT : DIRECT, 'B', place, segment.bytes());
        } else {
            pack(index, segment.memory(), count);
        }
    }

    private void packDirect(int index, Buffer buffer, int count) {
        if (!buffer.isDirect()) {
            throw refusal(index, "is given a buffer that is not direct; pass its array, or use allocateDirect");
        }
        char element = Primitives.ofBuffer(buffer);
        if (element == Primitives.NONE) {
            throw refusal(
                    index,
                    "is given a buffer in the wrong byte order; call order(ByteOrder.nativeOrder()) before making the view");
        }
        if (sliced == null) {
            sliced = new Buffer[count];
        }
        int place = placeOf(buffer, sliced, count);
        if (sliced[place] == null) {
            sliced[place] = buffer;
            // A slice starts at the position, and no other thread can move it.
            memory[place] = buffer.slice();
            noteSegment(index, buffer);
        }
        put(
                index,
                buffer.isReadOnly() ? READ_ONLY_DIRECT : DIRECT,
                element,
                place,
                ((Buffer) memory[place]).capacity());
    }

    private void noteSegment(int index, Buffer buffer) {
        if (!Segments.isInSegment(buffer)) {
            return;
        }
        if (inSegments == null) {
            inSegments = new ArrayList<>();
        }
        inSegments.add(buffer);
        if (!Segments.CAN_HOLD) {
            throw refusal(index, "is given a view of a MemorySegment, which needs Java 22 or later");
        }
        if (inSegments.size() > Segments.MAX_HELD) {
            throw refusal(index, "is one too many: a launch has at most " + Segments.MAX_HELD + " views of segments");
        }
    }

    /** Where {@code object} already is in {@code seen}, or else the next free place in {@link #memory}. */
    private int placeOf(Object object, Object[] seen, int count) {
        for (int place = 0; place < memoryCount; place++) {
            if (seen[place] == object) {
                return place;
            }
        }
        if (memory == null) {
            memory = new Object[count];
        }
        return memoryCount++;
    }

    private void put(int index, int tag, char type, long bits, long elements) {
        int at = ARGUMENTS + WORDS_PER_ARGUMENT * index;
        frame[at] = tag | type << Byte.SIZE;
        frame[at + 1] = bits;
        frame[at + 2] = elements * Primitives.bytes(type);
    }

    private IllegalArgumentException refusal(int index, String problem) {
        return new IllegalArgumentException(Native.describeRefusal(frame[KERNEL], index, problem));
    }
}
