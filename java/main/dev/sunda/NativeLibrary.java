package dev.sunda;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;

/** Loads libsunda from {@code java.library.path}, or else from the jar. */
final class NativeLibrary {
    private static final int CHUNK_BYTES = 256 << 10;

    private static boolean loaded;

    private NativeLibrary() {}

    static synchronized void load() {
        if (loaded) {
            return;
        }
        new Preloader().start();
        try {
            System.loadLibrary("sunda");
        } catch (UnsatisfiedLinkError notInstalled) {
            loadFromJar();
        } catch (IllegalCallerException denied) {
            throw failure(
                    "the JVM denies Sunda native access; start it with --enable-native-access=ALL-UNNAMED,"
                            + " or =dev.sunda if the jar is on the module path",
                    denied);
        }
        loaded = true;
    }

    /** Each class loader needs a file of its own, or it would share the library's state. */
    private static void loadFromJar() {
        String platform =
                (System.getProperty("os.name") + "-" + System.getProperty("os.arch")).toLowerCase(Locale.ROOT);
        String name = System.mapLibraryName("sunda");
        Path folder = Path.of(System.getProperty("sunda.tmpdir", System.getProperty("java.io.tmpdir")));
        // Files.createTempFile would first spend tens of milliseconds on seeding a SecureRandom.
        Path file = folder.toAbsolutePath()
                .resolve(Long.toHexString(ThreadLocalRandom.current().nextLong()) + name);
        try (InputStream library = NativeLibrary.class.getResourceAsStream(platform + "/" + name)) {
            if (library == null) {
                throw failure("this jar of Sunda has no library for " + platform, null);
            }
            loadCopy(library, file);
        } catch (IOException e) {
            throw failure("could not unpack Sunda into " + folder + "; -Dsunda.tmpdir names another folder", e);
        }
    }

    private static void loadCopy(InputStream library, Path file) throws IOException {
        Files.createFile(file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        try {
            // Unlike a channel, this stream does not fail on a thread that has been interrupted.
            try (OutputStream copy = new FileOutputStream(file.toFile())) {
                byte[] chunk = new byte[CHUNK_BYTES];
                for (int count = library.read(chunk); count >= 0; count = library.read(chunk)) {
                    copy.write(chunk, 0, count);
                }
            }
            System.load(file.toString());
        } catch (UnsatisfiedLinkError e) {
            throw failure(e.getMessage() + "; if that folder is mounted noexec, -Dsunda.tmpdir names another", e);
        } finally {
            Files.deleteIfExists(file);
        }
    }

    private static UnsatisfiedLinkError failure(String message, Throwable cause) {
        UnsatisfiedLinkError error = new UnsatisfiedLinkError(message);
        error.initCause(cause);
        return error;
    }

    /** Loads the classes that a first launch needs on another core, while the library is being unpacked. */
    private static final class Preloader extends Thread {
        Preloader() {
            super("sunda-preloader");
            setDaemon(true);
        }

        @Override
        public void run() {
            Class<?>[] classes = {
                Program.class,
                Program.Closer.class,
                Kernel.class,
                Grid.class,
                Launch.class,
                Primitives.class,
                KernelSource.class
            };
            try {
                for (Class<?> type : classes) {
                    MethodHandles.lookup().ensureInitialized(type);
                }
            } catch (IllegalAccessException e) {
                throw new AssertionError("they are of this package", e);
            }
        }
    }
}
