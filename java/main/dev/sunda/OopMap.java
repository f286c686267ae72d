package dev.sunda;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** The size of a kernel's frames, and which of their words are references at each site. */
final class OopMap {
    /** Room for all of Graal's 32 {@code $s} and 16 {@code $d} registers, none of them a reference. */
    static final OopMap DEFAULT = new OopMap(new int[] {32 | 16 << Byte.SIZE, 2});

    private static final int HEADER_WORDS = 2;

    final int sCount;
    final int dCount;
    final int stackCount;

    /** Each entry, deopt id first, by that id. */
    private final Map<Integer, int[]> entries = new HashMap<>();

    OopMap(int[] words) {
        if (words.length < HEADER_WORDS) {
            throw new IllegalArgumentException("an oop map starts with its counts and the length of an entry");
        }
        sCount = Byte.toUnsignedInt((byte) words[0]);
        dCount = Byte.toUnsignedInt((byte) (words[0] >> Byte.SIZE));
        stackCount = words[0] >>> Short.SIZE;
        int length = 1 + (dCount + stackCount + Integer.SIZE - 1) / Integer.SIZE;
        if (words[1] != length || (words.length - HEADER_WORDS) % length != 0) {
            throw new IllegalArgumentException("each entry of this oop map must have " + length + " words");
        }
        for (int at = HEADER_WORDS; at < words.length; at += length) {
            entries.put(words[at], Arrays.copyOfRange(words, at, at + length));
        }
    }

    /** Where the {@code $d} registers start in a slot. */
    static int wordsOffset(int sCount) {
        return MethodAbi.FRAME_REGISTERS + (sCount + 1) / 2 * Long.BYTES;
    }

    int slotBytes() {
        return wordsOffset(sCount) + Long.BYTES * (dCount + stackCount);
    }

    /** A map with no entries has no references anywhere. */
    boolean knows(int deoptId) {
        return entries.isEmpty() || entries.containsKey(deoptId);
    }

    /** Null if there are no references. */
    int[] entry(int deoptId) {
        return entries.get(deoptId);
    }

    /** {@code word} counts the {@code $d} registers, then the stack. */
    static boolean isReference(int[] entry, int word) {
        return entry != null && (entry[1 + word / Integer.SIZE] >> word & 1) != 0;
    }
}
