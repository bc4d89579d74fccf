package io.tailrace;

import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.data.Batch;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.PartitionFunction;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.Columns;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The model test sends random exchanges through the wire form. These are the other values, and the refusals. */
class WireFormTest extends ClusterFixture {
    @Test
    void everySettingSurvives() {
        start(2);
        List<SortKey> keys = List.of(SortKey.descending("k").withNullsFirst());
        try (Batch point = cluster.range(5, 1)) {
            Exchange exchange = cluster.keys(
                            Partitioning.range(Partitioner.splitAt(keys, point.root())), on(0, 1), 1, 0)
                    .mergeBy(keys)
                    .offset(3)
                    .limit(0)
                    .flushDelay(Duration.ofNanos(7))
                    .maxRowBytes(2 << 20)
                    .build();
            assertThat(WireForm.readExchange(WireForm.toBytes(exchange)))
                    .isEqualTo(exchange)
                    .isNotEqualTo(exchange.toBuilder().limit(1).build());
        }
        Partitioning buckets =
                Partitioning.replicateNullsAndAny(Partitioning.bucket(HashFunction.SPARK, List.of("k"), List.of(1, 0)));
        assertThat(WireForm.readPartitioning(WireForm.toBytes(buckets), Map.of()))
                .isEqualTo(buckets);
        QueryOptions options = QueryOptions.builder()
                .minMemoryBytes(5)
                .noStallTimeout()
                .deadline(Duration.ofDays(1))
                .coordinator(Address.loopback(1))
                .build();
        assertThat(WireForm.readQueryOptions(WireForm.toBytes(options)))
                .isEqualTo(options)
                .isNotEqualTo(QueryOptions.defaults());
        Statistics statistics = new Statistics(1, 2, 3, 4, -5);
        assertThat(WireForm.readStatistics(WireForm.toBytes(statistics))).isEqualTo(statistics);
    }

    @Test
    void aCustomFunctionTravelsByNameAndIsEqualOnlyToItself() {
        PartitionFunction function = (rows, dictionaries, count, out) -> {};
        Partitioning custom = Partitioning.custom("mine", function);

        assertThat(WireForm.readPartitioning(WireForm.toBytes(custom), Map.of("mine", function)))
                .isEqualTo(custom)
                .isNotEqualTo(Partitioning.custom("mine", (rows, dictionaries, count, out) -> Arrays.fill(out, 1)));
    }

    @Test
    void damageAnotherKindAndAnUnknownFunctionAreRefused() {
        byte[] bytes = WireForm.toBytes(Partitioning.custom("mine", (rows, dictionaries, count, out) -> {}));

        assertThatThrownBy(() -> WireForm.readPartitioning(bytes, Map.of()))
                .hasMessageContaining("'mine' is not among");
        assertThatThrownBy(() -> WireForm.readExchange(bytes)).hasMessageContaining("of Partitioning, not of Exchange");
        for (int at = 0; at < bytes.length; at++) {
            byte[] flipped = bytes.clone();
            flipped[at] ^= 1;
            for (byte[] damaged : List.of(flipped, Arrays.copyOf(bytes, at))) {
                assertThatThrownBy(() -> WireForm.readPartitioning(damaged, Map.of()))
                        .hasMessageMatching(".*(not a wire form|version|damaged).*");
            }
        }
    }

    @Test
    void keysByPositionTellColumnsOfOneNameApart() throws Exception {
        start(1);
        Batch rows = Columns.batch(
                Columns.longs(cluster.allocator, "k", 100, row -> -row),
                Columns.longs(cluster.allocator, "k", 100, row -> row));
        String second = Exchange.columnAt(1);
        int[] places = Partitioner.hash(List.of(second), 2).partition(rows.root());
        try (Batch alone = cluster.range(0, 100)) {
            assertThat(places).isEqualTo(Partitioner.hash(List.of("k"), 2).partition(alone.root()));
        }
        Exchange exchange = WireForm.readExchange(
                WireForm.toBytes(Exchange.builder("x", rows.root().getSchema())
                        .partitioning(Partitioning.hash(second))
                        .mergeBy(List.of(SortKey.ascending(second)))
                        .senders(cluster.addresses(0))
                        .receivers(cluster.addresses(0, 0))
                        .build()));
        Query query = cluster.query().get(0);
        List<Source> sources = List.of(
                query.openReceiver(exchange, 0).source(0),
                query.openReceiver(exchange, 1).source(0));
        Sink sink = query.openSink(exchange, 0);
        sink.write(rows);
        sink.finish();

        for (Source source : sources) {
            assertThat(Cluster.keysOf(source))
                    .isEqualTo(upTo(100).stream()
                            .filter(row -> places[row.intValue()] == sources.indexOf(source))
                            .map(row -> -row)
                            .toList());
        }
        assertThatThrownBy(() -> exchange.toBuilder()
                        .partitioning(Partitioning.hash(Exchange.columnAt(2)))
                        .build())
                .hasMessageContaining("no column '<column 2>'");
    }
}
