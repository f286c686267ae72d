package dev.sunda;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * One parameter of a {@link Kernel}.
 *
 * @param name its name in the program
 * @param kind what its declaration and its use in the kernel show it to be
 * @param bytes its size
 * @param sourceType its C++ type, such as {@code float const*}, unless the kernel's name is not mangled
 * @param written whether the kernel may store through it
 */
public record KernelParameter(String name, Kind kind, int bytes, Optional<String> sourceType, boolean written) {
    private static final int FIELDS = 5;

    /** What a parameter holds. */
    public enum Kind {
        /** An address. */
        POINTER,
        /** An integer. Without a source type, it may also be a pointer that the kernel never follows. */
        INTEGER,
        /** A floating-point number. */
        FLOAT,
        /** Bits that the kernel only copies. */
        UNTYPED,
        /** A struct, whose argument is a {@code byte[]}. */
        STRUCT
    }

    static List<KernelParameter> listOf(String[] fields) {
        List<KernelParameter> parameters = new ArrayList<>();
        for (int at = 0; at < fields.length; at += FIELDS) {
            parameters.add(new KernelParameter(
                    fields[at],
                    Kind.valueOf(fields[at + 1]),
                    Integer.parseInt(fields[at + 2]),
                    fields[at + 3].isEmpty() ? Optional.empty() : Optional.of(fields[at + 3]),
                    Boolean.parseBoolean(fields[at + 4])));
        }
        return List.copyOf(parameters);
    }
}
