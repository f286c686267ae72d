package dev.sunda;

/** A device can do no more work in this process. The CPU is never lost. */
public final class DeviceLostException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    DeviceLostException(String message) {
        super(message);
    }
}
