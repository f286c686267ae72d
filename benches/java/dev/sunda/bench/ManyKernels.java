package dev.sunda.bench;

import dev.sunda.Device;
import dev.sunda.Grid;
import dev.sunda.Program;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Prints the seconds taken to load, launch once and close many small kernels, as a compiler's test suite does. */
public final class ManyKernels {
    private static final int SIZE = 100;
    private static final String TEMPLATE = """
            .version 7.0
            .target sm_75
            .address_size 64
            .visible .entry test(.param .u64 values, .param .u32 size)
            {
                .reg .pred %outside;
                .reg .b32 %block, %width, %thread, %index, %size, %value;
                .reg .b64 %address;
                mov.u32 %block, %ctaid.x;
                mov.u32 %width, %ntid.x;
                mov.u32 %thread, %tid.x;
                mad.lo.s32 %index, %block, %width, %thread;
                ld.param.u32 %size, [size];
                setp.ge.s32 %outside, %index, %size;
                @%outside ret;
                ld.param.u64 %address, [values];
                mad.wide.s32 %address, %index, 4, %address;
                ld.global.u32 %value, [%address];
                STEPS
                st.global.u32 [%address], %value;
                ret;
            }
            """;
    private static final List<Operation> OPERATIONS = List.of(
            new Operation("add.s32", (a, b) -> a + b),
            new Operation("sub.s32", (a, b) -> a - b),
            new Operation("mul.lo.s32", (a, b) -> a * b),
            new Operation("xor.b32", (a, b) -> a ^ b),
            new Operation("or.b32", (a, b) -> a | b),
            new Operation("max.s32", Math::max));

    private record Operation(String instruction, IntBinaryOperator inJava) {}

    private record Case(String ptx, int[] values, int[] expected) {}

    private ManyKernels() {}

    /** Takes the number of kernels. */
    public static void main(String[] args) {
        Random random = new Random(1);
        List<Case> cases = Stream.generate(() -> randomCase(random))
                .limit(Integer.parseInt(args[0]))
                .toList();
        Device device = Device.cpu();

        long start = System.nanoTime();
        for (Case test : cases) {
            try (Program program = device.load(test.ptx)) {
                program.kernel("test").launch(Grid.covering(SIZE), test.values, SIZE);
            }
            if (!Arrays.equals(test.values, test.expected)) {
                throw new AssertionError("wrong result from\n" + test.ptx);
            }
        }
        System.out.println(Timing.secondsSince(start));
    }

    private static Case randomCase(Random random) {
        int[] values = random.ints(SIZE).toArray();
        int[] expected = values;
        StringBuilder steps = new StringBuilder();
        for (int left = random.nextInt(4, 13); left > 0; left--) {
            Operation operation = OPERATIONS.get(random.nextInt(OPERATIONS.size()));
            int constant = random.nextInt();
            boolean withIndex = left % 3 == 0;
            steps.append(operation.instruction + " %value, %value, " + (withIndex ? "%index" : constant) + ";\n");
            int[] before = expected;
            expected = IntStream.range(0, SIZE)
                    .map(i -> operation.inJava.applyAsInt(before[i], withIndex ? i : constant))
                    .toArray();
        }
        return new Case(TEMPLATE.replace("STEPS", steps), values, expected);
    }
}
