package dev.sunda;

import java.util.ArrayList;
import java.util.List;

/**
 * Numbers objects by their identity. An {@code IdentityHashMap} stores references all over a huge table, which costs a
 * collector several times what the rest of an image does.
 */
final class IdentityIndex {
    private static final int FIRST_CAPACITY = 16;

    /** Spreads the few bits that some JVMs give an identity hash. */
    private static final int SCATTER = 0x9E37_79B9;

    private final List<Object> objects = new ArrayList<>();

    /** A hash above a number plus one, or 0. At most half are in use. */
    private long[] table = new long[FIRST_CAPACITY];

    int size() {
        return objects.size();
    }

    Object get(int number) {
        return objects.get(number);
    }

    /** A new object gets the next number. */
    int numberOf(Object object) {
        int hash = System.identityHashCode(object) * SCATTER;
        int at = home(hash);
        for (; table[at] != 0; at = next(at)) {
            int number = (int) table[at] - 1;
            if ((int) (table[at] >> Integer.SIZE) == hash && objects.get(number) == object) {
                return number;
            }
        }
        objects.add(object);
        table[at] = (long) hash << Integer.SIZE | objects.size();
        if (objects.size() > table.length / 2) {
            grow();
        }
        return objects.size() - 1;
    }

    /** The top bits, so that growing goes through both tables in order. */
    private int home(int hash) {
        return hash >>> Integer.numberOfLeadingZeros(table.length - 1);
    }

    private int next(int at) {
        return at + 1 & table.length - 1;
    }

    private void grow() {
        long[] old = table;
        table = new long[2 * old.length];
        for (long entry : old) {
            if (entry != 0) {
                int at = home((int) (entry >> Integer.SIZE));
                while (table[at] != 0) {
                    at = next(at);
                }
                table[at] = entry;
            }
        }
    }
}
