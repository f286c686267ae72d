package dev.sunda;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/**
 * A copy of all that a launch's arguments reach, in the layout of {@link MethodAbi}. Large primitive arrays may be
 * guests, which stay where they are. An object's mark word is its index in {@link #objects}.
 */
final class ObjectImage {
    private static final int MAX_BYTES = Integer.MAX_VALUE - 1024;
    private static final int FIRST_CAPACITY = 1024;

    /** A smaller array is copied faster than it is pinned in every slice. */
    private static final int GUEST_BYTES = 32 << 10;

    /** In the order of their offsets. */
    final IdentityIndex objects = new IdentityIndex();

    final List<Object> guests = new ArrayList<>();

    private final int mostGuests;

    /** The words that hold a place, until {@link #relocate} makes each an address. */
    private final BitSet references = new BitSet();

    private ByteBuffer bytes = ImageBytes.wrap(new byte[FIRST_CAPACITY]);
    private int[] offsets = new int[1];
    private int size;
    private long address;
    private long[] guestAddresses;

    ObjectImage(List<Object> roots, int mostGuests) {
        this.mostGuests = mostGuests;
        roots.forEach(this::placeOf);
        // The list grows meanwhile, which walks the graph with no recursion.
        for (int index = 0; index < objects.size(); index++) {
            copy(objects.get(index), offsets[index]);
        }
    }

    int size() {
        return size;
    }

    ByteBuffer bytes() {
        return bytes;
    }

    long address() {
        return address;
    }

    int offset(int index) {
        return offsets[index];
    }

    void relocate(long imageAddress, long[] addressesOfGuests) {
        address = imageAddress;
        guestAddresses = addressesOfGuests;
        for (int word = references.nextSetBit(0); word >= 0; word = references.nextSetBit(word + 1)) {
            bytes.putLong(word * Long.BYTES, addressOfPlace(bytes.getLong(word * Long.BYTES)));
        }
    }

    long addressOf(Object object) {
        return addressOfPlace(placeOf(object));
    }

    /** The object that starts at an address, or null if none does. */
    Object objectAt(long reference) {
        long offset = reference - address;
        if (offset >= 0 && offset <= size - Long.BYTES) {
            long index = bytes.getLong((int) offset);
            boolean isStart = index >= 0 && index < objects.size() && offsets[(int) index] == offset;
            return isStart ? objects.get((int) index) : null;
        }
        for (int index = 0; index < guests.size(); index++) {
            if (guestAddresses[index] == reference) {
                return guests.get(index);
            }
        }
        return null;
    }

    /** As {@link MethodNative#load} takes them. */
    long[] describeGuests() {
        long[] words = new long[3 * guests.size()];
        int at = 0;
        for (Object guest : guests) {
            ClassLayout layout = ClassLayout.of(guest.getClass());
            words[at++] = layout.element;
            words[at++] = layout.id;
            words[at++] = Array.getLength(guest);
        }
        return words;
    }

    private long addressOfPlace(long place) {
        return place > 0 ? address + place - 1 : guestAddresses[~(int) place];
    }

    /** An offset plus one, or the complement of a guest's index. Zero stands for null. */
    private int placeOf(Object object) {
        ClassLayout layout = ClassLayout.of(object.getClass());
        int length = layout.type.isArray() ? Array.getLength(object) : 0;
        long needed = layout.bytes(length);
        // A boolean[] must never hold more than 1, so a kernel does not get at the real one.
        if (needed >= GUEST_BYTES && "BCSIJFD".indexOf(layout.element) >= 0) {
            if (!guests.contains(object) && guests.size() < mostGuests) {
                guests.add(object);
            }
            if (guests.contains(object)) {
                return ~guests.indexOf(object);
            }
        }
        int known = objects.size();
        int index = objects.numberOf(object);
        if (index == known) {
            if (index == offsets.length) {
                offsets = Arrays.copyOf(offsets, 2 * index);
            }
            int offset = reserve(needed);
            offsets[index] = offset;
            bytes.putLong(offset, index);
            bytes.putInt(offset + MethodAbi.CLASS_ID, layout.id).putInt(offset + MethodAbi.ARRAY_LENGTH, length);
        }
        return offsets[index] + 1;
    }

    private int reserve(long needed) {
        long end = size + needed;
        if (end > MAX_BYTES) {
            throw new IllegalArgumentException("the objects that the arguments reach take more than 2 GB");
        }
        if (end > bytes.capacity()) {
            long capacity = Math.min(Math.max(end, 2L * bytes.capacity()), MAX_BYTES);
            bytes = ImageBytes.wrap(Arrays.copyOf(bytes.array(), (int) capacity));
        }
        int offset = size;
        size = (int) end;
        return offset;
    }

    private void copy(Object object, int offset) {
        ClassLayout layout = ClassLayout.of(object.getClass());
        int data = offset + MethodAbi.ARRAY_DATA;
        if (object instanceof Object[] array) {
            for (int i = 0; i < array.length; i++) {
                link(data + i * MethodAbi.REFERENCE_BYTES, array[i]);
            }
        } else if (layout.type.isArray()) {
            ImageBytes.putElements(bytes, data, object, layout.element);
        } else if (object instanceof String text) {
            link(data, text.toCharArray());
        } else {
            for (ClassLayout.Member member : layout.members) {
                int at = offset + member.offset();
                if (member.letter() == ClassLayout.REFERENCE) {
                    link(at, MethodNative.getReference(object, member.id()));
                } else {
                    long bits = MethodNative.getBits(object, member.id(), member.letter());
                    ImageBytes.put(bytes, at, member.letter(), bits);
                }
            }
        }
    }

    private void link(int at, Object target) {
        if (target != null) {
            int place = placeOf(target);
            bytes.putLong(at, place);
            references.set(at / Long.BYTES);
        }
    }
}
