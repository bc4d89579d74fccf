package io.tailrace.internal.transport;

import java.util.function.LongSupplier;

/**
 * Estimates from acknowledgements whether a link is the bottleneck. Guarded by the link's lock, but for {@link #load}.
 *
 * <p>A link that always has rows waiting may be slow, or its threads may be short of CPU, and then encoding makes
 * matters worse. The mean rate is low either way, but a starved link is fast whenever its threads do run, and then its
 * queue drains. So this looks at the <em>peak</em> rate of each period, the most that was delivered per second during any
 * one frame's flight, and like CoDel at whether the queue is a <em>standing</em> one.
 */
final class LinkLoadEstimator {
    private static final long PERIOD_NANOS = 20_000_000;

    /** About what one core gets through with the light encodings, and with Zstandard. */
    private static final double LIGHT_BYTES_PER_NANO = 0.4;

    private static final double HEAVY_BYTES_PER_NANO = 0.1;

    private static final double SLACK_SHARE = 0.5;

    /** A queue stands if it never falls below this share of its greatest length in a period. */
    private static final double STANDING_SHARE = 0.25;

    /** How many periods in a row must agree, since a rate-limited link lets a burst through after a pause. */
    private static final int PERIODS_TO_SLOW = 3;

    private static final int PERIODS_TO_VERY_SLOW = 10;
    private static final int PERIODS_TO_RECOVER = 4;

    /** Encoding may be all that keeps a queue from standing, and to find that out costs a sink's worth of raw rows. */
    private static final int PERIODS_TO_TRY_RAW = 50;

    /** When a frame was written, and how much had been delivered by then. */
    record SendMark(long nanos, long deliveredBytes) {}

    private final LongSupplier nanoTime;
    private volatile LinkLoad load = LinkLoad.KEEPING_UP;
    private long queuedBytes;
    private long deliveredBytes;
    private long idleSinceNanos;

    private long periodStartNanos;
    private long idleNanos;
    private double peakBytesPerNano;
    private long fewestBytes;
    private long mostBytes;
    private int drainedPeriods;
    private int worsePeriods;
    private int betterPeriods;

    LinkLoadEstimator(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        periodStartNanos = nanoTime.getAsLong();
        idleSinceNanos = periodStartNanos;
    }

    /** Any thread. */
    LinkLoad load() {
        return load;
    }

    void posted(int bytes) {
        if (queuedBytes == 0) {
            idleNanos += nanoTime.getAsLong() - idleSinceNanos;
        }
        queuedBytes += bytes;
        mostBytes = Math.max(mostBytes, queuedBytes);
    }

    /** A flight starts here, and not as the frame is posted, so that it leaves out the wait for a thread to write it. */
    SendMark written() {
        return new SendMark(nanoTime.getAsLong(), deliveredBytes);
    }

    /** Follow it with {@link #settled}. */
    void acknowledged(SendMark mark, int bytes) {
        long now = nanoTime.getAsLong();
        deliveredBytes += bytes;
        double rate = (double) (deliveredBytes - mark.deliveredBytes()) / (double) (now - mark.nanos() + 1);
        peakBytesPerNano = Math.max(peakBytesPerNano, rate);
        if (now - periodStartNanos >= PERIOD_NANOS) {
            judge(1 - (double) idleNanos / (double) (now - periodStartNanos));
            periodStartNanos = now;
            idleNanos = 0;
            peakBytesPerNano = 0;
            fewestBytes = queuedBytes;
            mostBytes = queuedBytes;
        }
    }

    /** A frame has been acknowledged or withdrawn. */
    void settled(int bytes) {
        queuedBytes -= bytes;
        fewestBytes = Math.min(fewestBytes, queuedBytes);
        if (queuedBytes == 0) {
            idleSinceNanos = nanoTime.getAsLong();
        }
    }

    private void judge(double busyShare) {
        boolean saturated = (double) fewestBytes >= STANDING_SHARE * (double) mostBytes;
        if (load == LinkLoad.VERY_SLOW) {
            // If the queue ever drains, Zstandard has become the bottleneck.
            if (!saturated || peakBytesPerNano > 2 * HEAVY_BYTES_PER_NANO) {
                moveTo(LinkLoad.SLOW);
            }
            return;
        }
        boolean slow = load == LinkLoad.SLOW;
        boolean worse = saturated && peakBytesPerNano < (slow ? HEAVY_BYTES_PER_NANO : LIGHT_BYTES_PER_NANO);
        boolean better = slow && (busyShare < SLACK_SHARE || peakBytesPerNano > LIGHT_BYTES_PER_NANO);
        worsePeriods = worse ? worsePeriods + 1 : 0;
        betterPeriods = better ? betterPeriods + 1 : 0;
        drainedPeriods = slow && !saturated ? drainedPeriods + 1 : drainedPeriods / 2;
        if (worsePeriods == (slow ? PERIODS_TO_VERY_SLOW : PERIODS_TO_SLOW)) {
            moveTo(slow ? LinkLoad.VERY_SLOW : LinkLoad.SLOW);
        } else if (betterPeriods == PERIODS_TO_RECOVER || drainedPeriods == PERIODS_TO_TRY_RAW) {
            moveTo(LinkLoad.KEEPING_UP);
        }
    }

    private void moveTo(LinkLoad next) {
        load = next;
        worsePeriods = 0;
        betterPeriods = 0;
        drainedPeriods = 0;
    }
}
