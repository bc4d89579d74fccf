package io.tailrace.internal.transport;

/**
 * How hard a link has worked since it was made.
 *
 * @param busyNanos the time during which it had rows that were queued or not acknowledged
 * @param bytes the bytes of rows acknowledged
 */
public record LinkLoad(long busyNanos, long bytes) {
    public static final LinkLoad IDLE = new LinkLoad(0, 0);
}
