package io.tailrace.internal.transport;

import java.time.Duration;

/**
 * A node's time limits for peers, in heartbeats, derived from how long a peer may be silent. Silence is counted in
 * beats, not in elapsed time, so that a node that was itself paused does not blame its peers.
 */
public record HeartbeatTimeouts(Duration timeout) {
    private static final long MAX_BEAT_NANOS = 1_000_000_000L;
    private static final long HANDSHAKE_NANOS = 10_000_000_000L;

    long beatNanos() {
        return Math.min(MAX_BEAT_NANOS, timeout.toNanos() / 12);
    }

    /** After this many the peer is lost. */
    long beatsToGiveUp() {
        return timeout.toNanos() / beatNanos();
    }

    /** After this many a silent connection is replaced, and a peer whose port stays closed is lost. */
    long beatsToSuspect() {
        return beatsToGiveUp() / 3;
    }

    long beatsToAuthenticate() {
        return HANDSHAKE_NANOS / beatNanos();
    }

    /** Formats a duration for a message. */
    public static String format(Duration duration) {
        long millis = duration.toMillis();
        return millis % 1000 == 0 ? millis / 1000 + " s" : millis + " ms";
    }
}
