package dev.sunda;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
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
        String name = System.mapLibraryName("sunda");
        String chosen = System.getProperty("sunda.tmpdir");
        StringBuilder problems = new StringBuilder();
        for (String folder : chosen != null ? List.of(chosen) : Platform.scratchFolders()) {
            // Files.createTempFile would first spend tens of milliseconds on seeding a SecureRandom.
            String unique = Long.toHexString(ThreadLocalRandom.current().nextLong()) + name;
            try (InputStream library = NativeLibrary.class.getResourceAsStream(Platform.NAME + "/" + name)) {
                if (library == null) {
                    break;
                }
                loadCopy(library, Path.of(folder, unique).toAbsolutePath());
                return;
            } catch (IOException | UnsatisfiedLinkError e) {
                problems.append("\n  could not unpack Sunda into " + folder + " and load it: " + e);
            }
        }
        if (problems.isEmpty()) {
            throw failure("Sunda has no library for " + Platform.NAME + "; it runs on " + Platform.SUPPORTED, null);
        }
        throw failure(
                "Sunda needs " + Platform.SUPPORTED + ", and a folder that is writable and not mounted noexec,"
                        + " which -Dsunda.tmpdir can name" + problems,
                null);
    }

    private static void loadCopy(InputStream library, Path file) throws IOException {
        Platform.createPrivateFile(file);
        try {
            // Unlike a channel, this stream does not fail on a thread that has been interrupted.
            try (OutputStream copy = new FileOutputStream(file.toFile())) {
                byte[] chunk = new byte[CHUNK_BYTES];
                for (int count = library.read(chunk); count >= 0; count = library.read(chunk)) {
                    copy.write(chunk, 0, count);
                }
            }
            System.load(file.toString());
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
                KernelSource.class,
                Flight.class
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
