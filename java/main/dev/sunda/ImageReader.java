package dev.sunda;

import java.lang.reflect.Array;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;

/**
 * Brings what a kernel left in an image, and in the eden behind it, into the heap. It trusts none of it. Only what
 * changed is stored, so that other threads' stores to the same objects survive.
 */
final class ImageReader {
    private final String kernel;
    private final ObjectImage image;
    private final ByteBuffer before;
    private final ByteBuffer after;

    /** The new objects, by their offset in eden over the least size of an object. */
    private final Born[] born;

    private final Queue<Born> unfilled = new ArrayDeque<>();

    /** What is left of eden for objects not yet seen. Only overlapping objects can need more. */
    private long room;

    private record Born(Object object, int offset) {}

    ImageReader(String kernel, ObjectImage image, byte[] objects) {
        this.kernel = kernel;
        this.image = image;
        before = image.bytes();
        after = ImageBytes.wrap(objects);
        room = objects.length - image.size();
        born = new Born[(int) room / MethodAbi.ARRAY_DATA];
    }

    void writeBack() {
        // First, because a new string may be made from one of them.
        for (int index = 0; index < image.objects.size(); index++) {
            Object object = image.objects.get(index);
            char element = Primitives.ofArray(object);
            if (element != Primitives.NONE) {
                storeChangedElements(object, element, image.offset(index) + MethodAbi.ARRAY_DATA);
            }
        }
        for (int index = 0; index < image.objects.size(); index++) {
            int offset = image.offset(index);
            int end = index + 1 < image.objects.size() ? image.offset(index + 1) : image.size();
            if (!Arrays.equals(before.array(), offset, end, after.array(), offset, end)) {
                store(image.objects.get(index), offset, false);
            }
        }
    }

    /** The object behind a reference, complete with all new objects that it reaches. */
    Object resolve(long reference) {
        Object object = find(reference);
        while (!unfilled.isEmpty()) {
            Born next = unfilled.remove();
            store(next.object(), next.offset(), true);
        }
        return object;
    }

    private void storeChangedElements(Object array, char element, int data) {
        int size = Primitives.bytes(element);
        int end = data + size * Array.getLength(array);
        for (int at = data; at < end; ) {
            int same = Arrays.mismatch(before.array(), at, end, after.array(), at, end);
            if (same < 0) {
                return;
            }
            int start = at + same / size * size;
            at = start;
            while (at < end && hasChanged(at, element)) {
                at += size;
            }
            ImageBytes.getElements(after, data, array, element, (start - data) / size, (at - start) / size);
        }
    }

    private boolean hasChanged(int at, char type) {
        return ImageBytes.get(before, at, type) != ImageBytes.get(after, at, type);
    }

    /** Stores an object's fields or references. A new object is complete before an old one refers to it. */
    private void store(Object object, int offset, boolean isNew) {
        if (object instanceof Object[] array) {
            for (int i = 0; i < array.length; i++) {
                int at = offset + MethodAbi.ARRAY_DATA + i * MethodAbi.REFERENCE_BYTES;
                if (isNew || hasChanged(at, ClassLayout.REFERENCE)) {
                    array[i] = isNew ? find(after.getLong(at)) : resolve(after.getLong(at));
                }
            }
            return;
        }
        for (ClassLayout.Member member : ClassLayout.of(object.getClass()).members) {
            int at = offset + member.offset();
            if (isNew || hasChanged(at, member.letter())) {
                storeField(object, member, ImageBytes.get(after, at, member.letter()), isNew);
            }
        }
    }

    private void storeField(Object object, ClassLayout.Member member, long bits, boolean isNew) {
        if (!isNew && Modifier.isFinal(member.field().getModifiers())) {
            throw refusal("changed " + member.field());
        }
        if (member.letter() != ClassLayout.REFERENCE) {
            MethodNative.setBits(object, member.id(), member.letter(), bits);
            return;
        }
        Object value = isNew ? find(bits) : resolve(bits);
        if (value != null && !member.field().getType().isInstance(value)) {
            throw new ClassCastException(
                    "kernel `" + kernel + "` stored a " + value.getClass().getTypeName() + " in " + member.field());
        }
        MethodNative.setReference(object, member.id(), value);
    }

    private Object find(long reference) {
        if (reference == 0) {
            return null;
        }
        Object old = image.objectAt(reference);
        if (old != null) {
            return old;
        }
        long offset = reference - image.address();
        if (offset < image.size() || offset > after.capacity() - MethodAbi.ARRAY_DATA || offset % Long.BYTES != 0) {
            throw forged(reference);
        }
        int index = ((int) offset - image.size()) / MethodAbi.ARRAY_DATA;
        if (born[index] == null) {
            born[index] = new Born(create((int) offset), (int) offset);
        }
        if (born[index].offset() != offset) {
            throw forged(reference);
        }
        return born[index].object();
    }

    private Object create(int offset) {
        ClassLayout layout = ClassLayout.withId(after.getInt(offset + MethodAbi.CLASS_ID));
        int length = after.getInt(offset + MethodAbi.ARRAY_LENGTH);
        if (layout == null || length < 0 || layout.bytes(length) > Math.min(room, after.capacity() - offset)) {
            throw forged(image.address() + offset);
        }
        if (!layout.canBeAllocated || !layout.type.isArray() && Modifier.isAbstract(layout.type.getModifiers())) {
            throw refusal("allocated a " + layout.type.getTypeName() + ", which kernels cannot");
        }
        room -= layout.bytes(length);
        int data = offset + MethodAbi.ARRAY_DATA;
        if (layout.type == String.class) {
            return createString(after.getLong(data));
        }
        Object object = layout.type.isArray()
                ? Array.newInstance(layout.type.getComponentType(), length)
                : MethodNative.allocate(layout.type);
        if (Primitives.ofArray(object) == Primitives.NONE) {
            unfilled.add(new Born(object, offset));
        } else {
            ImageBytes.getElements(after, data, object, layout.element, 0, length);
        }
        return object;
    }

    private String createString(long value) {
        long offset = value - image.address();
        // A chain of strings, each the value of the last, would otherwise recurse.
        boolean isString = offset >= 0
                && offset <= after.capacity() - MethodAbi.ARRAY_DATA
                && after.getInt((int) offset + MethodAbi.CLASS_ID) == MethodAbi.classId(String.class);
        if (!isString && find(value) instanceof char[] characters) {
            return new String(characters);
        }
        throw refusal("allocated a String whose value is not a char[]");
    }

    private IllegalStateException forged(long reference) {
        return refusal("left the reference 0x" + Long.toHexString(reference) + ", at which no object starts");
    }

    private IllegalStateException refusal(String deed) {
        return new IllegalStateException("kernel `" + kernel + "` " + deed);
    }
}
