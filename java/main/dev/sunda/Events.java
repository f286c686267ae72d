package dev.sunda;

import java.util.function.Supplier;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Timespan;

/** Sunda's JFR events. Only those who have asked {@link Flight#isOn()} come here. */
final class Events {
    static {
        NativeLibrary.load();
    }

    private Events() {}

    /** Calls {@link #compiled} or {@link #copied} for all that the library has done since the last call. */
    static native void takeNotes();

    private static native String kernelName(long kernel);

    private static native String deviceName(long kernel);

    static Object launch(long kernel, Supplier<Object> launch) {
        LaunchEvent event = new LaunchEvent();
        takeNotes();
        event.begin();
        try {
            return launch.get();
        } catch (RuntimeException e) {
            event.failure = e.getClass().getName();
            throw e;
        } finally {
            event.end();
            if (event.shouldCommit()) {
                event.kernel = kernelName(kernel);
                event.device = deviceName(kernel);
                event.commit();
            }
            takeNotes();
        }
    }

    private static void compiled(String stage, String kernel, String device, long nanos) {
        CompilationEvent event = new CompilationEvent();
        event.stage = stage;
        event.kernel = kernel;
        event.device = device;
        event.time = nanos;
        event.commit();
    }

    private static void copied(long bytes, boolean toDevice, String device, boolean ofLaunch) {
        TransferEvent event = new TransferEvent();
        event.bytes = bytes;
        event.toDevice = toDevice;
        event.device = device;
        event.ofLaunch = ofLaunch;
        event.commit();
    }

    static void deoptimized(String kernel, int workItem, String reason) {
        DeoptimizationEvent event = new DeoptimizationEvent();
        event.kernel = kernel;
        event.workItem = workItem;
        event.reason = reason;
        event.commit();
    }

    @Name("dev.sunda.Compilation")
    @Label("Kernel Compilation")
    @Category("Sunda")
    static final class CompilationEvent extends Event {
        @Label("Stage")
        @Description("load, kernel or machine code")
        String stage;

        @Label("Kernel")
        String kernel;

        @Label("Device")
        String device;

        @Label("Time")
        @Timespan
        long time;
    }

    @Name("dev.sunda.Transfer")
    @Label("Device Transfer")
    @Category("Sunda")
    static final class TransferEvent extends Event {
        @Label("Size")
        @DataAmount
        long bytes;

        @Label("To the Device")
        boolean toDevice;

        @Label("Device")
        String device;

        @Label("Of a Launch")
        @Description("Whether a launch copied its arguments, which a DeviceBuffer would spare it")
        boolean ofLaunch;
    }

    @Name("dev.sunda.Launch")
    @Label("Kernel Launch")
    @Category("Sunda")
    static final class LaunchEvent extends Event {
        @Label("Kernel")
        String kernel;

        @Label("Device")
        String device;

        @Label("Failure")
        @Description("The class of the exception, if the launch threw one")
        String failure;
    }

    @Name("dev.sunda.Deoptimization")
    @Label("Kernel Deoptimization")
    @Category("Sunda")
    static final class DeoptimizationEvent extends Event {
        @Label("Kernel")
        String kernel;

        @Label("Work-Item")
        int workItem;

        @Label("Reason")
        String reason;
    }
}
