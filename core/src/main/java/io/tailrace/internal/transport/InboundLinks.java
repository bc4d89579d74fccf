package io.tailrace.internal.transport;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.profile.NodeMetric;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The listening side of all links: connections that have yet to authenticate, and for each peer's link, how far it has
 * been delivered. One connection at a time reads a link. A newer one waits until the older has closed, so that no frame
 * is ever read, or charged for, twice at once. Thread-safe.
 */
final class InboundLinks {
    private static final Logger LOG = LoggerFactory.getLogger(InboundLinks.class);
    private static final int MAX_UNAUTHENTICATED = 512;
    private static final int MAX_LINKS = 16_384;

    /** One peer's link to this node. Its plain fields are guarded by the enclosing instance. */
    static final class LinkState {
        final LinkOrigin origin;
        final AtomicLong silentBeats = new AtomicLong();
        private long delivered;
        private @Nullable InboundConnection reader;
        private @Nullable InboundConnection successor;

        LinkState(LinkOrigin origin) {
            this.origin = origin;
        }
    }

    private record Rejection(String peer, String reason, long nanoTime) {}

    private final InboundHandler dispatcher;
    private final HeartbeatTimeouts timeouts;
    private final NodeMeters meters;
    private final Clock clock;
    private volatile @Nullable Rejection latestRejection;

    /** Oldest first, each with its age in beats. */
    @GuardedBy("this")
    private final Map<InboundConnection, Long> unauthenticated = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<LinkOrigin, LinkState> links = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<InboundConnection, LinkState> attached = new HashMap<>();

    @GuardedBy("this")
    private boolean warnedThisBeat;

    InboundLinks(InboundHandler dispatcher, HeartbeatTimeouts timeouts, NodeMeters meters, Clock clock) {
        this.clock = clock;
        this.dispatcher = dispatcher;
        this.timeouts = timeouts;
        this.meters = meters;
    }

    /** At the limit the oldest is closed, so that idle connections cannot lock real peers out. */
    synchronized void addUnauthenticated(InboundConnection connection) {
        if (unauthenticated.size() >= MAX_UNAUTHENTICATED) {
            InboundConnection oldest = unauthenticated.keySet().iterator().next();
            unauthenticated.remove(oldest);
            oldest.close();
        }
        unauthenticated.put(connection, 0L);
    }

    Optional<String> latestRejection() {
        return Optional.ofNullable(latestRejection)
                .map(latest -> latest.peer() + " " + NANOSECONDS.toSeconds(clock.nanoTime() - latest.nanoTime())
                        + " s ago (" + latest.reason() + ")");
    }

    /** @param reason null if the peer only hung up, as a health check does */
    synchronized void rejected(InboundConnection connection, String peer, @Nullable String reason) {
        unauthenticated.remove(connection);
        meters.add(NodeMetric.TOTAL_REFUSED_CONNECTIONS, 1);
        if (reason != null) {
            latestRejection = new Rejection(peer, reason, clock.nanoTime());
        }
        String clause = reason == null ? "it did not complete the handshake" : reason;
        if (warnedThisBeat) {
            LOG.debug("Turned away a connection from {}: {}", peer, clause);
        } else {
            warnedThisBeat = true;
            LOG.warn("Turned away a connection from {}: {}", peer, clause);
        }
    }

    synchronized void attach(InboundConnection connection, LinkOrigin origin, boolean resuming) {
        unauthenticated.remove(connection);
        LinkState link = links.get(origin);
        if (link == null && (resuming || links.size() >= MAX_LINKS)) {
            connection.dismiss(resuming ? "it had already given this node up for lost" : "it has too many peers");
            return;
        }
        if (link == null) {
            link = new LinkState(origin);
            links.put(origin, link);
        }
        attached.put(connection, link);
        meters.add(NodeMetric.CONNECTIONS, 1);
        if (link.reader == null) {
            link.reader = connection;
            connection.welcome(link, link.delivered);
        } else {
            link.reader.close();
            if (link.successor != null) {
                link.successor.close();
            }
            link.successor = connection;
        }
    }

    synchronized void detach(InboundConnection connection, long delivered) {
        LinkState link = attached.remove(connection);
        if (link == null) {
            return;
        }
        meters.add(NodeMetric.CONNECTIONS, -1);
        if (connection.equals(link.reader)) {
            link.delivered = Math.max(link.delivered, delivered);
            link.reader = link.successor;
            link.successor = null;
            if (link.reader != null) {
                link.reader.welcome(link, link.delivered);
            }
        } else if (connection.equals(link.successor)) {
            link.successor = null;
        }
    }

    void beat() {
        List<LinkOrigin> lost = new ArrayList<>();
        synchronized (this) {
            warnedThisBeat = false;
            unauthenticated.replaceAll((connection, beats) -> beats + 1);
            unauthenticated.forEach((connection, beats) -> {
                if (beats > timeouts.beatsToAuthenticate()) {
                    connection.close();
                }
            });
            for (LinkState link : links.values()) {
                // One beat longer than the dialling side waits, because its message gives a better reason.
                if (link.silentBeats.incrementAndGet() > timeouts.beatsToGiveUp() + 1) {
                    lost.add(link.origin);
                    dismiss(link, "it gave this node up for lost");
                } else if (link.reader != null) {
                    link.reader.beat();
                }
            }
            lost.forEach(links::remove);
        }
        String clause = "nothing has come from it for " + HeartbeatTimeouts.format(timeouts.timeout());
        lost.forEach(origin -> dispatcher.lost(origin, clause));
    }

    /** Tells the peers at once, so that none waits out its timeout or later reuses a link to this incarnation. */
    synchronized void dismissAll() {
        links.values().forEach(link -> dismiss(link, "it has shut down"));
        links.clear();
    }

    private static void dismiss(LinkState link, String clause) {
        if (link.reader != null) {
            link.reader.dismiss(clause);
        }
        if (link.successor != null) {
            link.successor.dismiss(clause);
            link.successor = null;
        }
    }
}
