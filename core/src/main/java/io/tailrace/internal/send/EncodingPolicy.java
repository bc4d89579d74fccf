package io.tailrace.internal.send;

import io.tailrace.internal.transport.Clock;
import io.tailrace.internal.transport.LinkLoad;
import io.tailrace.internal.transport.Route;
import io.tailrace.spec.Compression;
import java.util.HashMap;
import java.util.Map;

/** Decides, for each route that a writer uses, whether encoding is worth its CPU now. One thread at a time. */
final class EncodingPolicy {
    private static final long PERIOD_NANOS = 50_000_000;

    /** A link that carries more than this is not what a compressing writer would wait for. */
    private static final double FAST_BYTES_PER_NANO = 0.3;

    private static final class Watch {
        long sinceNanos;
        LinkLoad load = LinkLoad.IDLE;
        boolean slow;
    }

    private final Compression setting;
    private final Clock clock;
    private final Map<Route, Watch> watches = new HashMap<>();

    EncodingPolicy(Compression setting, Clock clock) {
        this.setting = setting;
        this.clock = clock;
    }

    /** Never {@link Compression#AUTO}. */
    Compression choose(Route route) {
        if (route.isLocal()) {
            return Compression.NONE;
        } else if (setting != Compression.AUTO) {
            return setting;
        }
        long now = clock.nanoTime();
        Watch watch = watches.get(route);
        if (watch == null) {
            watch = new Watch();
            watch.sinceNanos = now;
            watch.load = route.load();
            watches.put(route, watch);
        } else if (now - watch.sinceNanos >= PERIOD_NANOS) {
            LinkLoad load = route.load();
            double busyNanos = (double) (load.busyNanos() - watch.load.busyNanos());
            double bytes = (double) (load.bytes() - watch.load.bytes());
            double busyShare = busyNanos / (double) (now - watch.sinceNanos);
            watch.slow = busyShare > (watch.slow ? 0.4 : 0.95) && bytes < FAST_BYTES_PER_NANO * busyNanos;
            watch.sinceNanos = now;
            watch.load = load;
        }
        return watch.slow ? Compression.LZ4 : Compression.NONE;
    }
}
