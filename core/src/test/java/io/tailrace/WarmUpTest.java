package io.tailrace;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.testing.ClusterFixture;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class WarmUpTest extends ClusterFixture {
    @Test
    void aWarmUpMovesWholeQueriesOfRowsAndLeavesNoThread() throws InterruptedException {
        start(0);

        long oneQuery = WarmUp.run(Duration.ZERO);
        long several = WarmUp.run(Duration.ofMillis(700));

        assertThat(oneQuery).isPositive();
        assertThat(several).isPositive();
        assertThat(several % oneQuery).isZero();
    }
}
