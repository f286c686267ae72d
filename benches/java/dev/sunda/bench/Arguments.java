package dev.sunda.bench;

import java.io.IOException;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A workload's arguments. Each is given as fields between tabs: a type such as {@code f4} and a value, or a type such
 * as {@code f4[]}, the file of its elements, and the file for its result if it has one.
 */
final class Arguments {
    final Object[] values;
    private final Map<Path, Object> results = new HashMap<>();

    Arguments(List<String> descriptions) throws IOException {
        values = new Object[descriptions.size()];
        for (int i = 0; i < values.length; i++) {
            String[] fields = descriptions.get(i).split("\t");
            values[i] = switch (fields[0]) {
                case "i4" -> Integer.valueOf(fields[1]);
                case "i8" -> Long.valueOf(fields[1]);
                case "f4" -> Float.valueOf(fields[1]);
                case "f8" -> Double.valueOf(fields[1]);
                default -> array(fields[0], Files.readAllBytes(Path.of(fields[1])));
            };
            if (fields.length > 2) {
                results.put(Path.of(fields[2]), values[i]);
            }
        }
    }

    void saveResults() throws IOException {
        for (Map.Entry<Path, Object> result : results.entrySet()) {
            Files.write(result.getKey(), bytes(result.getValue()));
        }
    }

    private static Object array(String type, byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
        Object array =
                switch (type) {
                    case "i1[]" -> bytes;
                    case "i2[]" -> new short[bytes.length / Short.BYTES];
                    case "i4[]" -> new int[bytes.length / Integer.BYTES];
                    case "i8[]" -> new long[bytes.length / Long.BYTES];
                    case "f4[]" -> new float[bytes.length / Float.BYTES];
                    case "f8[]" -> new double[bytes.length / Double.BYTES];
                    default -> throw new IllegalArgumentException("unknown type " + type);
                };
        if (array instanceof short[] elements) in.asShortBuffer().get(elements);
        if (array instanceof int[] elements) in.asIntBuffer().get(elements);
        if (array instanceof long[] elements) in.asLongBuffer().get(elements);
        if (array instanceof float[] elements) in.asFloatBuffer().get(elements);
        if (array instanceof double[] elements) in.asDoubleBuffer().get(elements);
        return array;
    }

    private static byte[] bytes(Object array) {
        if (array instanceof byte[] elements) return elements;
        int width = array instanceof short[] ? 2 : array instanceof int[] || array instanceof float[] ? 4 : 8;
        ByteBuffer out = ByteBuffer.allocate(width * Array.getLength(array)).order(ByteOrder.nativeOrder());
        if (array instanceof short[] elements) out.asShortBuffer().put(elements);
        if (array instanceof int[] elements) out.asIntBuffer().put(elements);
        if (array instanceof long[] elements) out.asLongBuffer().put(elements);
        if (array instanceof float[] elements) out.asFloatBuffer().put(elements);
        if (array instanceof double[] elements) out.asDoubleBuffer().put(elements);
        return out.array();
    }
}
