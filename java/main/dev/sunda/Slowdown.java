package dev.sunda;

import java.util.Optional;

/**
 * A place where a kernel gets little from the CPU's vectors.
 *
 * @param cause what is slow
 * @param loopDepth how many loops are around the place, not counting those with a barrier in them
 * @param line the program's line, counted from 1
 * @param sourceLine the text of that line
 * @param origin the file and line that it was compiled from, as in {@code "spmv.cu:7"}, if the program says so
 */
public record Slowdown(Cause cause, int loopDepth, int line, String sourceLine, Optional<String> origin) {
    /** What makes a place slow. */
    public enum Cause {
        /** A load from addresses that follow no pattern which the compiler can see. */
        GATHER(
                "gather: each thread loads from a place of its own; let neighbouring threads read neighbouring elements"),
        /** A store to such addresses. */
        SCATTER(
                "scatter: each thread stores to a place of its own; let neighbouring threads write neighbouring elements"),
        /** An atomic operation on such addresses. */
        SCATTERED_ATOMIC("scattered atomic: threads take turns; sum in a register or in shared memory first"),
        /** An access for which each thread needs a cache line of its own. */
        WIDE_STRIDE("wide stride: neighbouring threads are a cache line or more apart; give each field an array"),
        /** A loop that threads leave at unrelated times. */
        DIVERGENT_LOOP("divergent loop: threads wait for their slowest neighbour; give neighbours work of like length");

        private final String advice;

        Cause(String advice) {
            this.advice = advice;
        }

        /** What happens, and what may help. */
        public String advice() {
            return advice;
        }
    }

    @Override
    public String toString() {
        return "line " + line + origin.map(place -> " (" + place + ")").orElse("") + ": " + cause.advice;
    }
}
