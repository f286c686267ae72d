package dev.sunda.bench.twins;

/** Twins that read bytes. */
public final class Texts {
    private static final int WORD = 32;

    private Texts() {}

    /** Counts byte values. Each range keeps its own counts, where the kernel has atomics. */
    public static void histogram(byte[] data, int[] totals, int n) {
        Parallel.ranges(n, (from, to) -> {
            int[] counts = new int[256];
            for (int i = from; i < to; i++) {
                counts[data[i] & 0xff]++;
            }
            synchronized (totals) {
                for (int bin = 0; bin < counts.length; bin++) {
                    totals[bin] += counts[bin];
                }
            }
        });
    }

    /** Counts a pattern's occurrences. */
    public static void stringSearch(byte[] text, int length, byte[] pattern, int patternLength, int[] count) {
        Parallel.ranges(length - patternLength + 1, (from, to) -> {
            int found = 0;
            for (int start = from; start < to; start++) {
                int matched = 0;
                while (matched < patternLength && text[start + matched] == pattern[matched]) {
                    matched++;
                }
                if (matched == patternLength) {
                    found++;
                }
            }
            synchronized (count) {
                count[0] += found;
            }
        });
    }

    /** Levenshtein distances from a query. */
    public static void editDistance(
            byte[] words, int[] lengths, int n, byte[] query, int queryLength, int[] distances) {
        Parallel.each(n, word -> {
            int[] row = new int[queryLength + 1];
            for (int j = 0; j <= queryLength; j++) {
                row[j] = j;
            }
            for (int i = 0; i < lengths[word]; i++) {
                byte letter = words[word * WORD + i];
                int diagonal = row[0];
                row[0] = i + 1;
                for (int j = 1; j <= queryLength; j++) {
                    int replaced = diagonal + (letter == query[j - 1] ? 0 : 1);
                    diagonal = row[j];
                    row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
                }
            }
            distances[word] = row[queryLength];
        });
    }

    /** Checksums through the caller's table, which the JDK's much faster CRC32 cannot take. */
    public static void crc32(byte[] packets, int packetSize, int n, int[] table, int[] checksums) {
        Parallel.each(n, packet -> {
            int crc = -1;
            for (int i = packet * packetSize; i < (packet + 1) * packetSize; i++) {
                crc = table[(crc ^ packets[i]) & 0xff] ^ crc >>> 8;
            }
            checksums[packet] = ~crc;
        });
    }
}
