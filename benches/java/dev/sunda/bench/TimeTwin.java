package dev.sunda.bench;

import dev.sunda.bench.twins.Images;
import dev.sunda.bench.twins.Matrices;
import dev.sunda.bench.twins.Models;
import dev.sunda.bench.twins.Sequences;
import dev.sunda.bench.twins.Texts;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.stream.Stream;

/** Prints the seconds that a kernel's Java twin takes. */
public final class TimeTwin {
    private TimeTwin() {}

    /** Takes a kernel's name and its {@link Arguments}. */
    public static void main(String[] args) throws IOException {
        Method twin = Stream.of(Images.class, Matrices.class, Models.class, Sequences.class, Texts.class)
                .flatMap(twins -> Stream.of(twins.getMethods()))
                .filter(method -> method.getName().equalsIgnoreCase(args[0].replace("_", "")))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(args[0] + " has no Java twin"));
        Arguments arguments = new Arguments(List.of(args).subList(1, args.length));
        Runnable call = () -> {
            try {
                twin.invoke(null, arguments.values);
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        };
        call.run();
        arguments.saveResults();
        Timing.warmUpJit(call);
        System.out.println(Timing.medianSeconds(call));
    }
}
