package dev.sunda;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Locale;

/** All that the Java side knows of operating systems and processors. */
final class Platform {
    /** Names the jar's folder for this platform's library, as in {@code linux-amd64}. */
    static final String NAME =
            (System.getProperty("os.name") + "-" + System.getProperty("os.arch")).toLowerCase(Locale.ROOT);

    static final String SUPPORTED = "Linux on x86-64, with glibc 2.28 or later";

    private Platform() {}

    /** Where the library may be unpacked, best first. A container often has just one of these to offer. */
    static List<String> scratchFolders() {
        return List.of(System.getProperty("java.io.tmpdir"), "/dev/shm", System.getProperty("user.home"));
    }

    /** Fails if the file exists, so that nobody else can have put code in it. */
    static void createPrivateFile(Path file) throws IOException {
        Files.createFile(file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }
}
