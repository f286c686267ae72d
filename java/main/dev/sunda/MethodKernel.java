package dev.sunda;

import java.util.List;

/** A kernel as a compiled Java method. It belongs to its program, which the caller keeps reachable. */
final class MethodKernel {
    final long program;
    final String name;
    final MethodSignature signature;

    private volatile Code code;

    /**
     * What compiling tells.
     *
     * @param arguments the types that a caller passes
     */
    record Code(int number, List<MethodSignature.Type> arguments, boolean isObjectStream, int mostGuests) {}

    MethodKernel(long program, String name, MethodSignature signature) {
        this.program = program;
        this.name = name;
        this.signature = signature;
    }

    /** Null unless the comment is Graal's. Nothing is compiled until a launch has matching arguments. */
    static MethodKernel fromComment(long program, String name, String comment) {
        MethodSignature signature = MethodSignature.parse(comment);
        return signature == null || name.contains("(") ? null : new MethodKernel(program, name, signature);
    }

    Code code() {
        if (code == null) {
            long[] facts = MethodNative.open(program, name, signature.shape());
            boolean isStream = facts[1] != 0;
            List<MethodSignature.Type> arguments = isStream ? signature.streamArguments() : signature.parameters();
            code = new Code((int) facts[0], arguments, isStream && signature.endsInObject(), (int) facts[2]);
        }
        return code;
    }

    /** Whether the arguments have the types that the comment names. A null counts as any reference. */
    boolean matches(Object[] args) {
        List<MethodSignature.Type> types = signature.streamArguments();
        if (args == null || args.length != types.size()) {
            return false;
        }
        for (int i = 0; i < args.length; i++) {
            MethodSignature.Type type = types.get(i);
            if (args[i] == null ? type.primitive() != null : type.convert(args[i]) == null) {
                return false;
            }
        }
        return true;
    }

    KernelStatistics statistics() {
        long[] totals = MethodNative.statistics(program, code().number());
        return new KernelStatistics(totals[0], totals[1], totals[2], totals[3]);
    }
}
