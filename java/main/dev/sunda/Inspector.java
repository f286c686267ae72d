package dev.sunda;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Looks into kernels without running them. A block is its one to three sizes, or none for the kernel's usual one. */
final class Inspector {
    private static final int AXES = 3;

    private Inspector() {}

    static List<Slowdown> slowdowns(long kernel, int[] block) {
        List<Slowdown> found = new ArrayList<>();
        findSlowdowns(kernel, complete(block), found);
        return List.copyOf(found);
    }

    /** Translates one kernel, or all if that is null, to ptx, ir or asm. */
    static String translation(long program, String kernel, String language, int[] block, int capability) {
        return translate(program, kernel, language, complete(block), capability);
    }

    private static int[] complete(int[] block) {
        if (block.length > AXES) {
            throw new IllegalArgumentException("a block has at most three sizes, not " + block.length);
        }
        int[] sizes = Arrays.copyOf(block, AXES);
        Arrays.fill(sizes, block.length, AXES, 1);
        for (int size : sizes) {
            Grid.requireSize(size, "block");
        }
        return block.length == 0 ? null : sizes;
    }

    private static native void findSlowdowns(long kernel, int[] block, List<Slowdown> found);

    /** The library calls this. */
    private static void addSlowdown(List<Slowdown> found, int cause, int depth, int line, String text, String origin) {
        Optional<String> place = origin.isEmpty() ? Optional.empty() : Optional.of(origin);
        found.add(new Slowdown(Slowdown.Cause.values()[cause], depth, line, text, place));
    }

    private static native String translate(long program, String kernel, String language, int[] block, int capability);
}
