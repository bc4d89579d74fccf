package io.tailrace.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.examples.HashJoin.Sale;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.StageProfile;
import io.tailrace.testing.Cluster;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class HashJoinTest {
    @Test
    void theExampleGivesTheAnswerOfAPlainLoopAndSendsLittleMoreThanTheOrdersThatMatch() throws Exception {
        List<Sale> matches = LongStream.range(0, HashJoin.ORDER_COUNT)
                .filter(order -> HashJoin.tierOf(HashJoin.customerOf(order)) == 0)
                .mapToObj(
                        order -> new Sale(order, HashJoin.nameOf(HashJoin.customerOf(order)), HashJoin.amountOf(order)))
                .sorted(Sale.BEST_FIRST)
                .toList();
        try (Cluster cluster = new Cluster(3)) {
            HashJoin.Result result = HashJoin.run(List.of(cluster.node(0), cluster.node(1), cluster.node(2)));

            assertThat(result.sales()).isEqualTo(matches.subList(0, HashJoin.TOP));
            Counters orders = result.profile().exchange("orders").total();
            assertThat(orders.get(Counter.ROWS_WRITTEN)).isEqualTo(HashJoin.ORDER_COUNT);
            assertThat(orders.get(Counter.ROWS_SENT)).isBetween((long) matches.size(), 2L * matches.size());
            assertThat(result.profile().stages())
                    .extracting(StageProfile::name)
                    .containsExactlyInAnyOrder("scan customers", "scan orders", "build", "join", "collect");
        }
    }
}
