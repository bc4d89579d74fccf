package io.tailrace.internal.send;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.simulation.EventSimulator;
import java.util.Random;
import org.junit.jupiter.api.Test;

class CorkTest {
    private static final long HOUR_NANOS = 3_600_000_000_000L;
    private static final int BLOCK_BYTES = 100 << 10;

    private final EventSimulator simulator = new EventSimulator(new Random(1));
    private int flushed;

    private void emit(Cork cork, long budgetBytes) {
        DeferredActions sent = new DeferredActions();
        sent.then(() -> flushed++);
        DeferredActions due = new DeferredActions();
        cork.add(sent, BLOCK_BYTES, budgetBytes, due);
        due.run();
    }

    @Test
    void theFirstBlockGoesAtOnceAndThoseBehindItGoTogetherHoweverLongTheFlushDelay() {
        Cork cork = new Cork(simulator.newClock(), HOUR_NANOS);
        for (int block = 0; block < 4; block++) {
            emit(cork, 16 << 20);
        }
        assertThat(flushed).isEqualTo(1);

        simulator.runUntil(() -> flushed == 4, 100_000_000);

        assertThat(flushed).isEqualTo(4);
    }

    @Test
    void heldBlocksStayWithinAnEighthOfTheBudget() {
        Cork cork = new Cork(simulator.newClock(), HOUR_NANOS);
        for (int block = 1; block <= 20; block++) {
            emit(cork, 8 * 3 * BLOCK_BYTES);
            assertThat(block - flushed).isLessThan(3);
        }
    }

    @Test
    void withNoFlushDelayNothingIsHeld() {
        Cork cork = new Cork(simulator.newClock(), 0);
        emit(cork, 16 << 20);
        emit(cork, 16 << 20);

        assertThat(flushed).isEqualTo(2);
    }
}
