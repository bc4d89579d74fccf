package io.tailrace.internal.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.EnumSet;
import java.util.Set;
import org.junit.jupiter.api.Test;

class LinkLoadEstimatorTest {
    private static final int FRAME_BYTES = 100_000;
    private static final long MILLI = 1_000_000;

    private long nanos = -77;
    private final LinkLoadEstimator estimator = new LinkLoadEstimator(() -> nanos);
    private final ArrayDeque<LinkLoadEstimator.SendMark> flying = new ArrayDeque<>();
    private final Set<LinkLoad> seen = EnumSet.noneOf(LinkLoad.class);

    @Test
    void theLoadFollowsASaturatedLinkAsItsSpeedChanges() {
        saturate(2000, 300);
        assertThat(seen).containsOnly(LinkLoad.KEEPING_UP);
        saturate(125, 150);
        assertThat(estimator.load()).isEqualTo(LinkLoad.SLOW);
        saturate(12, 1000);
        assertThat(estimator.load()).isEqualTo(LinkLoad.VERY_SLOW);
        saturate(2000, 200);
        assertThat(estimator.load()).isEqualTo(LinkLoad.KEEPING_UP);
    }

    @Test
    void aSlowLinkStopsBeingTheBottleneckWhenItsWritersSlowDown() {
        saturate(12, 1000);
        drain(12);
        for (int frame = 0; frame < 10; frame++) {
            nanos += 30 * MILLI;
            estimator.posted(FRAME_BYTES);
            flying.add(estimator.written());
            drain(12);
        }
        assertThat(estimator.load()).isEqualTo(LinkLoad.KEEPING_UP);
    }

    @Test
    void aLinkThatIsBusyOnlyBecauseItsThreadsSeldomRunIsNotSlow() {
        for (int slice = 0; slice < 100; slice++) {
            nanos += 15 * MILLI;
            saturate(2000, 1);
        }
        assertThat(seen).containsOnly(LinkLoad.KEEPING_UP);
    }

    @Test
    void aLinkWhoseQueueKeepsDrainingIsNotSlowHoweverLittleItCarries() {
        takeTurnsWithTheWriter(2000);
        assertThat(seen).containsOnly(LinkLoad.KEEPING_UP);
    }

    @Test
    void rawRowsAreTriedAgainWhenEncodingLeavesTheLinkBusyButNeverBehind() {
        saturate(125, 200);
        takeTurnsWithTheWriter(500);
        assertThat(estimator.load()).isEqualTo(LinkLoad.SLOW);
        takeTurnsWithTheWriter(1000);
        assertThat(estimator.load()).isEqualTo(LinkLoad.KEEPING_UP);
    }

    /** As on a core that both share: the link is never idle, but catches up with all but the last frame. */
    private void takeTurnsWithTheWriter(long millis) {
        for (long end = nanos + millis * MILLI; nanos < end; ) {
            while (flying.size() < 8) {
                estimator.posted(FRAME_BYTES);
                flying.add(estimator.written());
            }
            while (flying.size() > 1) {
                deliverOne(200);
            }
        }
    }

    @Test
    void aPauseBetweenQueriesDoesNotForgetThatTheLinkIsSlow() {
        saturate(125, 200);
        drain(125);
        nanos += 5000 * MILLI;
        seen.clear();
        saturate(125, 200);
        assertThat(seen).containsOnly(LinkLoad.SLOW);
    }

    private void saturate(int megabytesPerSecond, long millis) {
        for (long end = nanos + millis * MILLI; nanos < end; ) {
            while (flying.size() < 8) {
                estimator.posted(FRAME_BYTES);
                flying.add(estimator.written());
            }
            deliverOne(megabytesPerSecond);
        }
    }

    private void drain(int megabytesPerSecond) {
        while (!flying.isEmpty()) {
            deliverOne(megabytesPerSecond);
        }
    }

    private void deliverOne(int megabytesPerSecond) {
        nanos += 1000L * FRAME_BYTES / megabytesPerSecond;
        estimator.acknowledged(flying.remove(), FRAME_BYTES);
        estimator.settled(FRAME_BYTES);
        seen.add(estimator.load());
    }
}
