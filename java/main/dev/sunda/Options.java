package dev.sunda;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The words of a command line that follow its command. */
record Options(List<String> files, Map<String, String> values) {
    static final class UsageException extends Exception {
        private static final long serialVersionUID = 1L;

        UsageException(String message) {
            super(message);
        }
    }

    /** Takes {@code --name value}, {@code --name=value} and, for a switch, {@code --name}. */
    static Options parse(List<String> words, Set<String> valued, Set<String> switches) throws UsageException {
        Options options = new Options(new ArrayList<>(), new HashMap<>());
        for (Iterator<String> rest = words.iterator(); rest.hasNext(); ) {
            String word = rest.next();
            String[] parts = word.split("=", 2);
            if (!word.startsWith("-")) {
                options.files.add(word);
            } else if (switches.contains(word)) {
                options.values.put(word, "");
            } else if (!valued.contains(parts[0])) {
                throw new UsageException("unknown option " + word);
            } else if (parts.length == 2 || rest.hasNext()) {
                options.values.put(parts[0], parts.length == 2 ? parts[1] : rest.next());
            } else {
                throw new UsageException(word + " needs a value");
            }
        }
        return options;
    }

    /** An option's value, which must match a pattern. {@code absent} may be null. */
    String get(String name, String absent, String pattern, String expected) throws UsageException {
        String value = values.getOrDefault(name, absent);
        if (value != null && !value.matches(pattern)) {
            throw new UsageException(name + " takes " + expected + (value.isEmpty() ? "" : ", not " + value));
        }
        return value;
    }

    int[] block() throws UsageException {
        String sizes = get("--block", null, "[1-9]\\d{0,3}(,[1-9]\\d{0,3}){0,2}", "one to three sizes, as in 16,16");
        return sizes == null
                ? new int[0]
                : Arrays.stream(sizes.split(",")).mapToInt(Integer::parseInt).toArray();
    }
}
