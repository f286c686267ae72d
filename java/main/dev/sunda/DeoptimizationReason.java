package dev.sunda;

/** Why a work-item left its kernel. The ordinals are HotSpot's numbers of 2014. */
public enum DeoptimizationReason {
    /** A safepoint poll, or a check that did not say why. */
    NONE,
    NULL_CHECK,
    UNREACHED_CODE,
    BOUNDS_CHECK,
    CLASS_CAST,
    ARRAY_STORE,
    INLINING_TYPE_GUARD,
    OPTIMIZED_TYPE_CHECK,
    UNLOADED,
    UNRESOLVED,
    JSR_MISMATCH,
    HANDLER_NOT_COMPILED,
    /** Graal's runtime constraint, which a failed allocation gives. */
    RUNTIME_CONSTRAINT,
    ARITHMETIC,
    AGE,
    PREDICATE,
    LOOP_LIMIT;

    private static final DeoptimizationReason[] ALL = values();
    private static final int ACTION_BITS = 3;
    private static final int REASON_MASK = 31;

    /** What a kernel saves as its action and reason. Sunda ignores the action, which is 0 here. */
    public int code() {
        return ~(ordinal() << ACTION_BITS);
    }

    static DeoptimizationReason of(int actionAndReason) {
        int number = ~actionAndReason >> ACTION_BITS & REASON_MASK;
        return number < ALL.length ? ALL[number] : NONE;
    }

    /** What the method would have thrown. */
    RuntimeException exception(String kernel, int workItem) {
        String place = " in work-item " + workItem + " of kernel `" + kernel + "`";
        return switch (this) {
            case NULL_CHECK -> new NullPointerException("null reference" + place);
            case BOUNDS_CHECK -> new ArrayIndexOutOfBoundsException("index out of bounds" + place);
            case CLASS_CAST -> new ClassCastException("failed cast" + place);
            case ARRAY_STORE -> new ArrayStoreException("element of the wrong type" + place);
            case ARITHMETIC -> new ArithmeticException("/ by zero" + place);
            case NONE -> new DeoptimizationException("a check failed" + place, this, workItem);
            case RUNTIME_CONSTRAINT ->
                new DeoptimizationException(
                        "an allocation failed" + place + "; MethodOptions.withAllocation gives it more room",
                        this,
                        workItem);
            default -> new DeoptimizationException(this + place + ", and no handler to finish it", this, workItem);
        };
    }
}
