package dev.sunda;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** One call of a compiled Java method: builds its image, runs it, writes back, and finishes what deoptimized. */
final class MethodLaunch extends Work {
    private static final int GRID_WORDS = 8;

    private static final int HANDLE = 0;
    private static final int WORK_ITEMS = 1;
    private static final int IMAGE_ADDRESS = 2;
    private static final int GUEST_ADDRESSES = 3;

    private static final int OBJECT_BYTES = 0;
    private static final int RESULT = 1;
    private static final int FAILURE = 2;
    private static final long NO_FAILURE = -1;

    private final MethodKernel kernel;
    private final MethodKernel.Code code;
    private final MethodOptions options;
    private final long[] ending = new long[FAILURE + 1];

    private Object[] guests;
    private ByteBuffer slots;
    private Object result;

    /** That of the lowest work-item so far. */
    private RuntimeException thrown;

    private int thrownBy = Integer.MAX_VALUE;

    MethodLaunch(MethodKernel kernel, MethodOptions options, long timeoutNanos) {
        super(timeoutNanos);
        this.kernel = kernel;
        this.options = options == null ? MethodOptions.DEFAULT : options;
        code = kernel.code();
    }

    Object run(Grid grid, Object[] args) {
        ImageReader heap = dispatch(grid, check(args));
        heap.writeBack();
        Class<?> type = kernel.signature.result();
        long stored = ending[RESULT];
        setResult(type.isPrimitive() ? Primitives.box(ClassLayout.letter(type), stored) : heap.resolve(stored));
        if (ending[FAILURE] != NO_FAILURE) {
            fail((int) (ending[FAILURE] >>> Integer.SIZE), (int) ending[FAILURE]);
        }
        if (options.handler != null) {
            finishFrames(heap);
        } else if (slots.hasRemaining()) {
            fail(slots.getInt(MethodAbi.SLOT_WORK_ITEM), slots.getInt(MethodAbi.SLOT_ACTION_AND_REASON));
        }
        if (thrown != null) {
            throw thrown;
        }
        return result;
    }

    /** Gives a copy, in which each box has exactly its parameter's type. */
    private Object[] check(Object[] args) {
        List<MethodSignature.Type> types = code.arguments();
        if (args == null || args.length != types.size()) {
            List<String> names = types.stream().map(MethodSignature.Type::name).toList();
            throw refusal(
                    "takes " + types.size() + " arguments " + names + ", not " + (args == null ? null : args.length));
        }
        Object[] values = new Object[args.length];
        for (int i = 0; i < values.length; i++) {
            Object arg = args[i];
            if (arg == null) {
                throw new NullPointerException("parameter " + i + " of kernel `" + kernel.name + "` is null");
            }
            values[i] = types.get(i).convert(arg);
            if (values[i] == null) {
                throw refusal("takes " + types.get(i).name() + " as parameter " + i + ", not "
                        + arg.getClass().getTypeName());
            }
        }
        return values;
    }

    private ImageReader dispatch(Grid grid, Object[] values) {
        List<Object> roots = new ArrayList<>();
        for (int i = 0; i < values.length; i++) {
            if (code.arguments().get(i).primitive() == null) {
                roots.add(values[i]);
            }
        }
        ObjectImage image = new ObjectImage(roots, code.mostGuests());
        guests = image.guests.toArray();
        long[] facts = begin(grid, image);
        long launch = facts[HANDLE];
        try {
            if (code.isObjectStream() && facts[WORK_ITEMS] > ((Object[]) values[values.length - 1]).length) {
                throw refusal("has more work-items, " + facts[WORK_ITEMS] + ", than its stream has elements");
            }
            image.relocate(facts[IMAGE_ADDRESS], Arrays.copyOfRange(facts, GUEST_ADDRESSES, facts.length));
            long[] bits = new long[values.length];
            for (int i = 0; i < bits.length; i++) {
                MethodSignature.Type type = code.arguments().get(i);
                bits[i] = type.primitive() == null
                        ? image.addressOf(values[i])
                        : Primitives.unbox(type.letter(), values[i]);
            }
            MethodNative.load(launch, image.bytes().array(), bits, image.describeGuests());
            runSlices(launch);
            slots = ImageBytes.wrap(MethodNative.end(launch, ending));
            byte[] objects = new byte[(int) ending[OBJECT_BYTES]];
            MethodNative.readObjects(launch, objects);
            return new ImageReader(kernel.name, image, objects);
        } finally {
            MethodNative.close(launch);
        }
    }

    private long[] begin(Grid grid, ObjectImage image) {
        long[] shape = new long[GRID_WORDS];
        grid.pack(shape, 0);
        return MethodNative.begin(
                kernel.program,
                code.number(),
                shape,
                image.size(),
                options.oopMap.slotBytes(),
                options.oopMap != OopMap.DEFAULT,
                options.tlabs,
                options.allocBytesPerWorkitem,
                options.handler != null);
    }

    @Override
    long resume(long launch) {
        return MethodNative.advance(launch, guests) ? 0 : launch;
    }

    @Override
    void cancel(long launch) {
        // Dispatching closes the launch however it ends.
    }

    /** Every frame's references are objects before any handler can change one that a new string is made from. */
    private void finishFrames(ImageReader heap) {
        List<DeoptimizedFrame> frames = new ArrayList<>();
        for (int at = 0; at < slots.capacity(); at += options.oopMap.slotBytes()) {
            frames.add(new DeoptimizedFrame(kernel.name, slots, at, options.oopMap, heap, this::setResult));
        }
        for (DeoptimizedFrame frame : frames) {
            checkCancelled();
            Flight.deoptimized(kernel.name, frame.workItem(), frame.reason());
            try {
                options.handler.finish(frame);
            } catch (RuntimeException e) {
                keepLowest(frame.workItem(), e);
            }
        }
    }

    private void setResult(Object value) {
        Class<?> type = kernel.signature.result();
        if (type == void.class) {
            return;
        }
        Object converted = MethodSignature.Type.of(type).convert(value);
        if (converted == null && (value != null || type.isPrimitive())) {
            throw new ClassCastException("kernel `" + kernel.name + "` returns " + type.getTypeName() + ", not "
                    + (value == null ? null : value.getClass().getTypeName()));
        }
        result = converted;
    }

    private void fail(int workItem, int actionAndReason) {
        DeoptimizationReason reason = DeoptimizationReason.of(actionAndReason);
        Flight.deoptimized(kernel.name, workItem, reason);
        keepLowest(workItem, reason.exception(kernel.name, workItem));
    }

    private void keepLowest(int workItem, RuntimeException exception) {
        if (thrown == null || workItem < thrownBy) {
            thrown = exception;
            thrownBy = workItem;
        }
    }

    private IllegalArgumentException refusal(String problem) {
        return new IllegalArgumentException("kernel `" + kernel.name + "` " + problem);
    }
}
