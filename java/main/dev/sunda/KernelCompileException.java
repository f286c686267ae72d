package dev.sunda;

/** A program or one of its kernels was refused. The message shows the place and says what was expected. */
public final class KernelCompileException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final int line;
    private final int column;
    private final String sourceLine;

    KernelCompileException(String message, int line, int column, String sourceLine) {
        super(message);
        this.line = line;
        this.column = column;
        this.sourceLine = sourceLine;
    }

    KernelCompileException withHint(String hint) {
        return new KernelCompileException(getMessage() + "\n  " + hint, line, column, sourceLine);
    }

    /** Counted from 1. */
    public int line() {
        return line;
    }

    /** Counted from 1, in characters. */
    public int column() {
        return column;
    }

    /** The text of the line. */
    public String sourceLine() {
        return sourceLine;
    }
}
