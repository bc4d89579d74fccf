package io.tailrace.jobs;

import org.jspecify.annotations.Nullable;

/** A job was refused or failed. The message is meant for the person who started it. */
public final class JobException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final boolean refusal;

    private JobException(boolean refusal, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.refusal = refusal;
    }

    /** The call or the input is wrong, so running it again cannot help. */
    public static JobException refused(String message) {
        return refused(message, null);
    }

    /** The call or the input is wrong, so running it again cannot help. */
    public static JobException refused(String message, @Nullable Throwable cause) {
        return new JobException(true, message, cause);
    }

    /** Something went wrong while the job ran. */
    public static JobException failed(String message) {
        return failed(message, null);
    }

    /** Something went wrong while the job ran. */
    public static JobException failed(String message, @Nullable Throwable cause) {
        return new JobException(false, message, cause);
    }

    /** Whether the call or the input is at fault, rather than the run. */
    public boolean isRefusal() {
        return refusal;
    }
}
