package dev.sunda;

/** The gate to {@link Events}, which loads none of JFR's classes until the JVM has begun a recording. */
final class Flight {
    private Flight() {}

    /** JFR sets this property when a recording first needs a file. Asking JFR itself would load it. */
    static boolean isOn() {
        return System.getProperty("jdk.jfr.repository") != null;
    }

    /** Called before and after work of which the library takes notes, and by the library itself. */
    static void catchUp() {
        if (isOn()) {
            Events.takeNotes();
        }
    }

    static void deoptimized(String kernel, int workItem, DeoptimizationReason reason) {
        if (isOn()) {
            Events.deoptimized(kernel, workItem, reason.name());
        }
    }
}
