package io.tailrace.pipeline;

import static io.tailrace.testing.Cluster.KEYS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.FilterProfile;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Partitioning;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.vector.BigIntVector;
import org.junit.jupiter.api.Test;

class CountersTest extends PlanFixture {
    @Test
    void aProfileNamesBucketPartitioningWithoutItsMap() throws Exception {
        Outcome outcome = run(Plan.builder()
                .exchange("x", KEYS, x -> x.partitioning(Partitioning.bucket(List.of("k"), List.of(0, 0))))
                .fragment("scan", first, CountingSource.rows(1).toExchange("x"))
                .fragment("use", first, read("x").to(this::collect)));

        assertThat(outcome.profile().exchange("x").partitioning()).isEqualTo("bucket(k)");
    }

    @Test
    void theRootsStatisticsAreTheSumOfTheLeavesWhateverTheFanOut() throws Exception {
        Pipeline.Builder scan = Pipeline.from(KEYS, context -> new CountingSource(context, 50_000) {
            @Override
            public void close() {
                context.report(new Statistics(0, 0, 1L << 50, 7, 11));
            }
        });
        Outcome outcome = run(Plan.builder()
                .exchange("a", KEYS, exchange -> exchange.partitioning(Partitioning.broadcast()))
                .exchange("b", KEYS, HASH)
                .exchange("c", KEYS, GATHER)
                .fragment("scan", all, scan.drivers(2).toExchange("a"))
                .fragment(
                        "more", cluster.addresses(1), CountingSource.rows(1234).toExchange("b"))
                .fragment("spread", all, read("a").drivers(2).toExchange("b"))
                .fragment(
                        "none",
                        all,
                        read("b").drivers(3).filter(b -> r -> false).toExchange("c"))
                .fragment("root", first, read("c").drivers(2).to(this::collect)));

        Statistics root = outcome.statistics().get(0);
        assertThat(root).isEqualTo(new Statistics(301_234, 8 * 301_234, root.cpuNanos(), 6 * 7, 6 * 11));
        assertThat(root.cpuNanos()).isStrictlyBetween(6L << 50, 7L << 50);
        assertThat(outcome.statistics().subList(1, 3)).containsOnly(Statistics.NONE);
        assertThat(outcome.profile().exchange("a").total().get(Counter.ROWS_RECEIVED))
                .isEqualTo(900_000);
    }

    @Test
    void aFeedersStatisticsGoOnWithItsFragments() throws Exception {
        Outcome outcome = run(Plan.builder()
                .exchange("a", KEYS, GATHER)
                .fragment(
                        "main",
                        all,
                        Pipeline.from(KEYS, context -> new CountingSource(context, 10, fed(context)))
                                .toExchange("a"))
                .feeder(
                        "side",
                        "main",
                        CountingSource.rows(100)
                                .to(context ->
                                        SinkOperator.of(batch -> fed(context).complete(null))))
                .fragment("root", first, read("a").to(this::collect)));

        assertThat(outcome.statistics().get(0).rowsScanned()).isEqualTo(330);
    }

    private static CompletableFuture<?> fed(DriverContext context) {
        return context.shared("fed", CompletableFuture.class, CompletableFuture::new);
    }

    @Test
    void everyRowWrittenIsFilteredReceivedOrDroppedAndTheJsonSaysTheSame() throws Exception {
        Pipeline evens = CountingSource.rows(200_000)
                .filter(batch -> row -> ((BigIntVector) batch.root().getVector(0)).get(row) % 2 == 0)
                .buildFilter("evens", "k")
                .to(context -> SinkOperator.of(batch -> {}));
        Outcome outcome = run(Plan.builder()
                .exchange("x", KEYS, HASH)
                .fragment("keys", all, evens)
                .fragment("scan", all, CountingSource.rows(500_000).drivers(2).toExchange("x"))
                .fragment("some", all, read("x").drivers(2).limit(120_000).to(this::collect))
                .applyFilter("evens", "x", List.of("k"), Duration.ZERO));

        ExchangeProfile exchange = outcome.profile().exchange("x");
        Counters total = exchange.total();
        long atSinks = total.get(Counter.ROWS_FILTERED_AT_SINK);
        long atSources = total.get(Counter.ROWS_FILTERED_AT_SOURCE);
        assertThat(total.get(Counter.ROWS_WRITTEN)).isEqualTo(total.get(Counter.ROWS_SENT) + atSinks);
        assertThat(total.get(Counter.ROWS_SENT))
                .isEqualTo(total.get(Counter.ROWS_RECEIVED) + total.get(Counter.ROWS_DROPPED) + atSources);
        assertThat(total.get(Counter.RAW_BYTES))
                .isGreaterThanOrEqualTo(total.get(Counter.PASS_THROUGH_BYTES))
                .isPositive();
        assertThat(outcome.profile().filters())
                .extracting(FilterProfile::rowsDropped)
                .containsExactly(atSinks + atSources);
        assertThat(exchange.senders()).hasSize(3);
        assertThat(exchange.receivers()).hasSize(3);

        JsonNode json = new ObjectMapper()
                .readTree(outcome.profile().toJson())
                .get("exchanges")
                .get(0);
        assertThat(json.get("name").asText()).isEqualTo("x");
        assertThat(json.get("rowsSent").asLong()).isEqualTo(total.get(Counter.ROWS_SENT));
        assertThat(json.get("rowsReceived").asLong()).isEqualTo(total.get(Counter.ROWS_RECEIVED));
        assertThat(json.get("rowsFiltered").asLong()).isEqualTo(atSinks + atSources);
        assertThat(json.get("networkBytes").asLong()).isEqualTo(total.get(Counter.NETWORK_BYTES));
        assertThat(json.get("passThroughBytes").asLong()).isEqualTo(total.get(Counter.PASS_THROUGH_BYTES));
        assertThat(json.get("spilledBytes").asLong()).isZero();
        assertThat(json.get("peakBufferedBytes").asLong())
                .isBetween(1L, json.get("bufferLimitBytes").asLong());
    }
}
