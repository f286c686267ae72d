package dev.sunda;

import dev.sunda.Options.UsageException;
import java.io.UncheckedIOException;
import java.lang.module.ModuleDescriptor;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.BooleanSupplier;

/** The command line. */
final class Main {
    private static final int FAILED = 1;
    private static final int MISUSED = 2;

    private static final String HELP = """
            usage: java -jar sunda.jar COMMAND

              devices                     lists the devices, and says why a GPU is not used
              check FILE...               prints each kernel's signature, or what is wrong with it
                --speed                   also the lines that are slow on the CPU
                --block X[,Y[,Z]]         the block to suppose for that
              translate FILE --to ptx     prints the program as Sunda would translate it for a GPU
                --arch sm_NN              for this architecture (sm_75)
              translate FILE --to ir      prints Sunda's own form of it
              translate FILE --to asm     prints its machine code for this CPU
                --block X[,Y[,Z]]         for this block
                --kernel NAME             only this kernel, in any of the three forms
              --help, --version

            The exit status is 0 if all is well, 1 if a file or a device is at fault, and 2 if the command is.
            """;

    private Main() {}

    /** Runs a command, and ends the JVM. */
    public static void main(String[] args) {
        try {
            // A PrintStream keeps quiet about a full disk.
            System.exit(run(List.of(args)) && !System.out.checkError() ? 0 : FAILED);
        } catch (UsageException e) {
            System.err.println("sunda: " + e.getMessage() + "; --help lists the commands");
            System.exit(MISUSED);
        }
    }

    private static boolean run(List<String> words) throws UsageException {
        if (words.contains("--help") || words.contains("-h")) {
            System.out.print(HELP);
            return true;
        }
        if (words.contains("--version")) {
            System.out.println("sunda " + version());
            return true;
        }
        if (words.isEmpty()) {
            throw new UsageException("expected devices, check or translate");
        }
        List<String> rest = words.subList(1, words.size());
        return switch (words.get(0)) {
            case "devices" -> devices(rest);
            case "check" -> check(Options.parse(rest, Set.of("--block"), Set.of("--speed")));
            case "translate" ->
                translate(Options.parse(rest, Set.of("--to", "--arch", "--block", "--kernel"), Set.of()));
            default -> throw new UsageException("unknown command " + words.get(0));
        };
    }

    private static String version() {
        ModuleDescriptor module = Main.class.getModule().getDescriptor();
        return module != null
                ? module.rawVersion().orElse("(no version)")
                : Main.class.getPackage().getImplementationVersion();
    }

    private static boolean devices(List<String> rest) throws UsageException {
        if (!rest.isEmpty()) {
            throw new UsageException("devices takes no arguments");
        }
        return attempt("sunda", () -> {
            List<Device> all = Device.all();
            for (int i = 0; i < all.size(); i++) {
                System.out.printf("%-10s %s%n", i == 0 ? "cpu" : "cuda:" + (i - 1), all.get(i));
            }
            GpuStatus status = Device.gpuStatus();
            System.out.println("hardware:  " + (status.hardwarePresent() ? "an NVIDIA GPU" : "no NVIDIA GPU seen"));
            System.out.println("driver:    " + status.driver().orElse("none loaded"));
            status.whyNoGpu().ifPresent(reason -> System.out.println("no GPU is used, because " + reason));
            System.out.println("preferred: " + Device.preferred());
            return true;
        });
    }

    private static boolean check(Options options) throws UsageException {
        if (options.files().isEmpty()) {
            throw new UsageException("check needs a file");
        }
        int[] block = options.block();
        boolean speed = options.values().containsKey("--speed") || block.length > 0;
        boolean passed = true;
        for (String file : options.files()) {
            passed &= attempt(file, () -> checkFile(file, speed, block));
        }
        return passed;
    }

    private static boolean checkFile(String file, boolean speed, int[] block) {
        try (Program program = load(file)) {
            List<String> names = program.kernelNames();
            if (names.isEmpty()) {
                throw new IllegalArgumentException("the program has no kernels");
            }
            boolean passed = true;
            for (String name : names) {
                passed &= attempt(file, () -> {
                    Kernel kernel = program.kernel(name);
                    System.out.println(file + ": " + signature(kernel));
                    for (Slowdown found : speed ? kernel.slowdowns(block) : List.<Slowdown>of()) {
                        String origin =
                                found.origin().map(place -> " (" + place + ")").orElse("");
                        System.out.println(file + ":" + found.line() + ": note: "
                                + found.cause().advice() + origin);
                    }
                    return true;
                });
            }
            return passed;
        }
    }

    private static String signature(Kernel kernel) {
        StringJoiner text = new StringJoiner(", ", kernel.name() + "(", ")");
        for (KernelParameter parameter : kernel.parameters()) {
            String kind = parameter.kind().name().toLowerCase(Locale.ROOT) + parameter.bytes() * Byte.SIZE;
            text.add((parameter.written() ? "written " : "")
                    + parameter.sourceType().orElse(kind) + " " + parameter.name());
        }
        return text.toString();
    }

    private static boolean translate(Options options) throws UsageException {
        if (options.files().size() != 1) {
            throw new UsageException("translate needs one file");
        }
        String file = options.files().get(0);
        String language = options.get("--to", "", "ptx|ir|asm", "ptx, ir or asm");
        String arch = options.get("--arch", "sm_75", "sm_([5-9]|[1-9]\\d)\\d", "sm_50 or later");
        int capability = Integer.parseInt(arch.substring("sm_".length()));
        int[] block = options.block();
        return attempt(file, () -> {
            try (Program program = load(file)) {
                String kernel = options.values().get("--kernel");
                System.out.print(Inspector.translation(program.handle(), kernel, language, block, capability));
            }
            return true;
        });
    }

    /** On the CPU alone, so that the answer is the same on every machine. */
    private static Program load(String file) {
        System.setProperty("sunda.device", "cpu");
        return Device.cpu().load(Path.of(file));
    }

    /** Reports a failure in the form that editors and CI systems know from compilers. */
    private static boolean attempt(String subject, BooleanSupplier work) {
        try {
            return work.getAsBoolean();
        } catch (KernelCompileException e) {
            String message = e.getMessage().replaceFirst("^line \\d+, column \\d+: ", "");
            System.err.println(subject + ":" + e.line() + ":" + e.column() + ": error: " + message);
        } catch (UncheckedIOException e) {
            System.err.println(subject + ": error: could not read it: " + e.getCause());
        } catch (RuntimeException | UnsatisfiedLinkError | OutOfMemoryError e) {
            System.err.println(subject + ": error: " + e.getMessage());
        }
        return false;
    }
}
