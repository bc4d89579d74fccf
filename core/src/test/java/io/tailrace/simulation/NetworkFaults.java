package io.tailrace.simulation;

import java.util.Random;

/** What a simulated network does to frames. Breaks are limited in number, so that a link always recovers in the end. */
public final class NetworkFaults {
    final long delayNanos;
    final double reorder;
    final double repeat;

    private final double breakage;
    private int breaksLeft;

    /** Each rate is the chance that it happens to one frame. A break is a cut or a flipped bit. */
    public NetworkFaults(long delayNanos, double reorder, double repeat, double breakage, int breaks) {
        this.delayNanos = delayNanos;
        this.reorder = reorder;
        this.repeat = repeat;
        this.breakage = breakage;
        breaksLeft = breaks;
    }

    public static NetworkFaults none() {
        return new NetworkFaults(100 * EventSimulator.MICROSECOND, 0, 0, 0, 0);
    }

    public static NetworkFaults random(Random random) {
        return new NetworkFaults(
                (50 * EventSimulator.MICROSECOND) << random.nextInt(9),
                rate(random),
                rate(random),
                rate(random) / 3,
                random.nextInt(12));
    }

    private static double rate(Random random) {
        return random.nextInt(3) == 0 ? 0 : random.nextDouble(0.3);
    }

    boolean breaks(Random random) {
        return breaksLeft > 0 && random.nextDouble() < breakage && breaksLeft-- > 0;
    }
}
