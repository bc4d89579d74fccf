package io.tailrace.internal.transport;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.meter.Meters;
import io.tailrace.profile.NodeMetric;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The listening side of all links: connections that have yet to authenticate, and for each peer's link, how far it has
 * been delivered. One connection at a time reads a link. A newer one waits until the older has closed, so that no frame
 * is ever read, or charged for, twice at once. Thread-safe.
 */
final class Switchboard {
    private static final Logger LOG = LoggerFactory.getLogger(Switchboard.class);
    private static final int MAX_STRANGERS = 512;
    private static final int MAX_LINES = 16_384;

    /** One peer's link to this node. Its plain fields are guarded by the enclosing instance. */
    static final class Line {
        final Origin origin;
        final AtomicLong silentBeats = new AtomicLong();
        private long delivered;
        private @Nullable Answer reader;
        private @Nullable Answer successor;

        Line(Origin origin) {
            this.origin = origin;
        }
    }

    private final Dispatcher dispatcher;
    private final Patience patience;
    private final Meters meters;

    /** Oldest first, each with its age in beats. */
    @GuardedBy("this")
    private final Map<Answer, Long> strangers = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<Origin, Line> lines = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<Answer, Line> attached = new HashMap<>();

    @GuardedBy("this")
    private boolean warnedThisBeat;

    Switchboard(Dispatcher dispatcher, Patience patience, Meters meters) {
        this.dispatcher = dispatcher;
        this.patience = patience;
        this.meters = meters;
    }

    /**
     * At the limit the oldest unauthenticated connection is closed, so that idle connections cannot lock real peers
     * out.
     */
    synchronized void admitStranger(Answer answer) {
        if (strangers.size() >= MAX_STRANGERS) {
            Answer oldest = strangers.keySet().iterator().next();
            strangers.remove(oldest);
            oldest.close();
        }
        strangers.put(answer, 0L);
    }

    synchronized void turnedAway(Answer answer, String peer, String clause) {
        strangers.remove(answer);
        meters.add(NodeMetric.TOTAL_REFUSED_CONNECTIONS, 1);
        if (warnedThisBeat) {
            LOG.debug("Turned away a connection from {}: {}", peer, clause);
        } else {
            warnedThisBeat = true;
            LOG.warn("Turned away a connection from {}: {}", peer, clause);
        }
    }

    synchronized void attach(Answer answer, Origin origin, boolean resuming) {
        strangers.remove(answer);
        Line line = lines.get(origin);
        if (line == null && (resuming || lines.size() >= MAX_LINES)) {
            answer.dismiss(resuming ? "it had already given this node up for lost" : "it has too many peers");
            return;
        }
        if (line == null) {
            line = new Line(origin);
            lines.put(origin, line);
        }
        attached.put(answer, line);
        meters.add(NodeMetric.CONNECTIONS, 1);
        if (line.reader == null) {
            line.reader = answer;
            answer.welcome(line, line.delivered);
        } else {
            line.reader.close();
            if (line.successor != null) {
                line.successor.close();
            }
            line.successor = answer;
        }
    }

    synchronized void detach(Answer answer, long delivered) {
        Line line = attached.remove(answer);
        if (line == null) {
            return;
        }
        meters.add(NodeMetric.CONNECTIONS, -1);
        if (answer.equals(line.reader)) {
            line.delivered = Math.max(line.delivered, delivered);
            line.reader = line.successor;
            line.successor = null;
            if (line.reader != null) {
                line.reader.welcome(line, line.delivered);
            }
        } else if (answer.equals(line.successor)) {
            line.successor = null;
        }
    }

    void beat() {
        List<Origin> lost = new ArrayList<>();
        synchronized (this) {
            warnedThisBeat = false;
            strangers.replaceAll((stranger, beats) -> beats + 1);
            strangers.forEach((stranger, beats) -> {
                if (beats > patience.beatsToAuthenticate()) {
                    stranger.close();
                }
            });
            for (Line line : lines.values()) {
                // One beat longer than the dialling side waits, because its message gives a better reason.
                if (line.silentBeats.incrementAndGet() > patience.beatsToGiveUp() + 1) {
                    lost.add(line.origin);
                    dismiss(line, "it gave this node up for lost");
                } else if (line.reader != null) {
                    line.reader.beat();
                }
            }
            lost.forEach(lines::remove);
        }
        String clause = "nothing has come from it for " + Patience.inWords(patience.timeout());
        lost.forEach(origin -> dispatcher.lost(origin, clause));
    }

    /** Tells the peers at once, so that none waits out its timeout or later reuses a link to this incarnation. */
    synchronized void dismissAll() {
        lines.values().forEach(line -> dismiss(line, "it has shut down"));
        lines.clear();
    }

    private static void dismiss(Line line, String clause) {
        if (line.reader != null) {
            line.reader.dismiss(clause);
        }
        if (line.successor != null) {
            line.successor.dismiss(clause);
            line.successor = null;
        }
    }
}
