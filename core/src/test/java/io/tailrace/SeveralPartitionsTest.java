package io.tailrace;

import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.profile.Profile;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.Columns;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.junit.jupiter.api.Test;

/** Rows that go to several partitions: the nulls of a NOT IN, and a join's hot keys. */
class SeveralPartitionsTest extends ClusterFixture {
    private static final List<String> KEY = List.of("k");

    @Test
    void anExchangeThatReplicatesNullsTakesNoFilter() {
        start(1);
        Exchange exchange = cluster.keys(Partitioning.replicateNullsAndAny(Partitioning.hash("k")), on(0), 0, 0)
                .build();
        Query query = cluster.query().get(0);
        RuntimeFilter filter = RuntimeFilter.open(query, "f", 0);

        assertThatThrownBy(() -> query.openSink(exchange, 0).addFilter(filter, List.of("k")))
                .hasMessageContaining("takes no filter");
    }

    @Test
    void everyPartitionGetsTheNullsAndTheFirstRowInOrder() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.replicateNullsAndAny(Partitioning.hash(KEY)), on(0), 0, 1)
                .driversPerReceiver(20)
                .keepOrder()
                .build();
        BigIntVector keys = Columns.longs(cluster.allocator, "k", 10_000, row -> row);
        IntStream.range(0, 10_000).filter(row -> row % 3 == 1).forEach(keys::setNull);
        int[] places = Partitioner.hash(KEY, 40).partition(VectorSchemaRoot.of(keys));

        List<Query> query = cluster.query();
        List<List<Long>> received = exchange(query, exchange, List.of(Columns.batch(keys)));

        for (int partition = 0; partition < 40; partition++) {
            List<Long> expected = new ArrayList<>();
            for (int row = 0; row < 10_000; row++) {
                if (row == 0 || row % 3 == 1 || places[row] == partition) {
                    expected.add(row % 3 == 1 ? null : Long.valueOf(row));
                }
            }
            assertThat(received.get(partition)).isEqualTo(expected);
        }
        Cluster.finish(query);
    }

    @Test
    void aJoinWithHalfOfItsProbeRowsOnOneKeyIsBalancedAndLosesNoMatch() throws Exception {
        start(2);
        Random random = new Random(1);
        List<Batch> probe = Stream.generate(() -> Columns.batch(Columns.longs(
                        cluster.allocator, "k", 50_000, row -> random.nextBoolean() ? 7 : random.nextInt(20_000))))
                .limit(2)
                .toList();
        List<Query> query = cluster.query();
        List<Future<HotKeys>> gathered = new ArrayList<>();
        for (Query member : query) {
            HotKeySampler sampler = HotKeySampler.of(KEY, 8);
            sampler.add(probe.get(member.rank()).root());
            gathered.add(cluster.async(() -> sampler.gather(member, "hot")));
        }
        HotKeys hot = gathered.get(0).get();
        assertThat(gathered.get(1).get()).isEqualTo(hot);
        try (Batch known = cluster.range(7, 1)) {
            double[] share = {hot.keys().get(0).share()};
            assertThat(HotKeySampler.hotKeysOf(known.root(), known.dictionaries(), share))
                    .isEqualTo(hot);
        }

        Exchange.Builder shape = cluster.keys(Partitioning.spreadHotKeys(KEY, hot), on(0, 1), 0, 0, 0, 0, 1, 1, 1, 1);
        List<List<Long>> probed = exchange(query, shape.build(), probe);
        Exchange build = Exchange.builder("build", Cluster.KEYS)
                .partitioning(Partitioning.replicateHotKeys(KEY, hot))
                .senders(cluster.addresses(0))
                .receivers(shape.build().receivers())
                .build();
        List<List<Long>> built = exchange(query, build, List.of(cluster.range(0, 20_000)));

        assertThat(probed.stream().mapToInt(List::size).sum()).isEqualTo(100_000);
        assertThat(built.stream().mapToInt(List::size).sum()).isEqualTo(20_000 + 7);
        for (int partition = 0; partition < 8; partition++) {
            assertThat(probed.get(partition).size()).isLessThan((int) (1.15 * 100_000 / 8));
            assertThat(Set.copyOf(built.get(partition)).containsAll(probed.get(partition)))
                    .isTrue();
        }
        Profile profile = query.get(0).profile();
        assertThat(profile.exchange("x").hotKeys()).singleElement().satisfies(key -> {
            assertThat(key.share()).isCloseTo(0.5, within(0.02));
            assertThat(key.value()).isEmpty();
        });
        assertThat(profile.toJson()).contains("\"share\"").doesNotContain("\"value\"");
        Cluster.finish(query);
    }

    @Test
    void aSamplerKeepsValuesOnlyWhenAskedAndFindsNoHotKeyAmongEvenOnes() {
        start(1);
        try (Batch skewed = Columns.batch(
                        Columns.strings(cluster.allocator, "k", 9000, row -> row % 4 == 0 ? "guest" : "u" + row));
                Batch even = cluster.range(0, 100_000)) {
            HotKeySampler asked = HotKeySampler.of(KEY, 4).keepValues();
            asked.add(skewed.root());
            assertThat(asked.hotKeys().keys()).map(HotKeys.HotKey::value).containsExactly("guest");

            HotKeySampler plain = HotKeySampler.of(KEY, 4);
            plain.add(even.root());
            assertThat(plain.hotKeys()).isEqualTo(HotKeys.NONE);
        }
    }

    @Test
    void membersWithDifferentHotKeysFailTheQuery() {
        start(2);
        List<Query> query = cluster.query();
        LongFunction<Exchange> withKey = hash -> cluster.keys(
                        Partitioning.spreadHotKeys(KEY, new HotKeys(List.of(new HotKeys.HotKey(hash, 0.5, "")))),
                        on(0),
                        1)
                .build();
        query.get(1).openReceiver(withKey.apply(1), 0);
        query.get(0).openSink(withKey.apply(2), 0);

        assertThat(Cluster.failureOf(query.get(0).outcome()).kind()).isEqualTo(ExchangeException.Kind.MISMATCH);
    }

    /** Sender i writes batch i. Returns each driver's keys. */
    private List<List<Long>> exchange(List<Query> query, Exchange exchange, List<Batch> batches) throws Exception {
        List<Future<List<Long>>> readers = new ArrayList<>();
        for (int index = 0; index < exchange.receivers().size(); index++) {
            Receiver receiver = query.get(
                            cluster.addresses().indexOf(exchange.receivers().get(index)))
                    .openReceiver(exchange, index);
            for (int driver = 0; driver < exchange.driversPerReceiver(); driver++) {
                Source source = receiver.source(driver);
                readers.add(cluster.async(() -> Cluster.keysOf(source)));
            }
        }
        for (int sender = 0; sender < batches.size(); sender++) {
            Sink sink = query.get(sender).openSink(exchange, sender);
            sink.write(batches.get(sender));
            sink.finish();
        }
        List<List<Long>> keys = new ArrayList<>();
        for (Future<List<Long>> reader : readers) {
            keys.add(reader.get());
        }
        return keys;
    }
}
