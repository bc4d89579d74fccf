package io.tailrace;

import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.FilterProfile;
import io.tailrace.profile.NodeMetric;
import io.tailrace.profile.Profile;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.RandomSchemas.Use;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RuntimeFilterTest {
    private static final List<String> K = List.of("k");

    private final Cluster cluster = new Cluster(3);

    enum Arrival {
        EARLY,
        MIDWAY,
        AFTER_THE_ROWS_WERE_SENT,
        IN_PART,
        NEVER
    }

    @AfterEach
    void nothingIsLeft() throws InterruptedException {
        cluster.close();
    }

    @ParameterizedTest
    @EnumSource
    void noMatchingRowIsLostAndNoRowIsMadeUpWheneverTheFilterComes(Arrival arrival) {
        List<Counters> totals = new ArrayList<>();
        Seeds.forEach(40, random -> totals.add(check(random, arrival)));

        Counters total = totals.stream().reduce(Counters.NONE, Counters::plus);
        assertThat(total.get(Counter.ROWS_FILTERED_AT_SINK) > 0)
                .isEqualTo(arrival == Arrival.EARLY || arrival == Arrival.MIDWAY);
        assertThat(total.get(Counter.ROWS_FILTERED_AT_SOURCE) > 0)
                .isEqualTo(arrival == Arrival.MIDWAY || arrival == Arrival.AFTER_THE_ROWS_WERE_SENT);
    }

    private Counters check(Random random, Arrival arrival) throws Exception {
        RandomSchemas types = new RandomSchemas(random);
        Exchange exchange = Exchange.builder("x", types.schema(2, types.field("k", Use.HASH_KEY)))
                .partitioning(random.nextBoolean() ? Partitioning.hash("k") : Partitioning.roundRobin())
                .senders(cluster.addresses(0))
                .receivers(cluster.addresses())
                .build();
        RandomBatches maker = new RandomBatches(random, cluster.allocator);
        List<Query> query = cluster.query();
        List<RuntimeFilter> filters = new ArrayList<>();
        List<RuntimeFilter.Part> parts = new ArrayList<>();
        List<Source> sources = new ArrayList<>();
        List<Batch> probe = new ArrayList<>();
        Set<Object> keys = new HashSet<>();
        for (Query member : query) {
            int count = member.rank() == 1 ? 2 : random.nextInt(2);
            RuntimeFilter filter = RuntimeFilter.open(member, "f", count, 4096);
            filters.add(filter);
            for (; count > 0; count--) {
                Batch build = maker.batch(exchange, random.nextInt(6));
                parts.add(filter.newPart(K));
                parts.get(parts.size() - 1).add(build.root(), build.dictionaries());
                Rows.of(build).forEach(row -> keys.add(row.get(0)));
                probe.add(build);
                probe.add(maker.batch(exchange, random.nextInt(60)));
            }
            sources.add(member.openReceiver(exchange, member.rank()).source(0));
            sources.get(member.rank()).addFilter(filter, K);
        }
        Sink sink = query.get(0).openSink(exchange, 0);
        sink.addFilter(filters.get(0), K);
        if (arrival == Arrival.IN_PART) {
            parts.remove(random.nextInt(parts.size()));
            parts.forEach(RuntimeFilter.Part::finish);
        }
        List<List<Object>> written = new ArrayList<>();
        for (int i = 0; i < probe.size(); i++) {
            if ((arrival == Arrival.EARLY && i == 0) || (arrival == Arrival.MIDWAY && i == 2)) {
                complete(parts, filters);
            }
            written.addAll(Rows.of(probe.get(i)));
            if (random.nextBoolean()) {
                sink.write(probe.get(i).root(), probe.get(i).dictionaries());
                probe.get(i).close();
            } else {
                sink.write(probe.get(i));
            }
        }
        sink.finish();
        if (arrival == Arrival.AFTER_THE_ROWS_WERE_SENT) {
            complete(parts, filters);
        }

        List<List<Object>> received = new ArrayList<>();
        for (Source source : sources) {
            received.addAll(random.nextBoolean() ? Cluster.rowsOf(source) : throughReader(source));
        }
        Map<List<Object>, Integer> before = Rows.counted(written);
        Map<List<Object>, Integer> after = Rows.counted(received);
        after.forEach((row, times) -> assertThat(times).isLessThanOrEqualTo(before.getOrDefault(row, 0)));
        before.keySet().removeIf(row -> !keys.contains(row.get(0)));
        after.keySet().removeIf(row -> !keys.contains(row.get(0)));
        assertThat(after).isEqualTo(before);
        Counters total = finish(query).exchange("x").total();
        assertThat(total.get(Counter.ROWS_FILTERED_AT_SINK) + total.get(Counter.ROWS_FILTERED_AT_SOURCE))
                .isEqualTo(written.size() - received.size());
        return total;
    }

    private static List<List<Object>> throughReader(Source source) throws Exception {
        List<List<Object>> rows = new ArrayList<>();
        try (ArrowReader reader = source.asReader()) {
            while (reader.loadNextBatch()) {
                rows.addAll(Rows.of(reader.getVectorSchemaRoot(), reader));
            }
        }
        return rows;
    }

    @Test
    void whenOnePercentOfTheRowsMatchOverNinetyPercentOfTheBytesStayOffTheNetwork() throws Exception {
        long start = socketBytes();
        shuffle(cluster.query(), null);
        long plain = socketBytes() - start;

        List<Query> query = cluster.query();
        Profile profile = shuffle(query, filterOf(query, 10_000, key -> 100L * key));
        long filtered = socketBytes() - start - plain;

        assertThat(profile.exchange("x").total().get(Counter.ROWS_RECEIVED)).isBetween(10_000L, 30_000L);
        assertThat(filtered).as("bytes on sockets, the filter's own among them").isLessThan(plain / 10);
    }

    @Test
    void aFilterThatPassesEveryRowIsRested() throws Exception {
        List<Query> query = cluster.query();

        FilterProfile filter =
                shuffle(query, filterOf(query, 1_000_000, key -> key)).filters().get(0);

        assertThat(filter.rowsChecked()).isBetween(1L, 40_000L);
        assertThat(filter.rowsChecked() + filter.rowsUnchecked()).isEqualTo(1_000_000);
    }

    @Test
    void aRestedFilterIsTriedAgainAndKeptOnceItIsOfUse() throws Exception {
        List<Query> query = cluster.query();

        Profile profile = shuffle(query, filterOf(query, 50_000, key -> key));

        assertThat(profile.filters().get(0).rowsUnchecked()).isPositive();
        assertThat(profile.exchange("x").total().get(Counter.ROWS_RECEIVED)).isBetween(50_000L, 300_000L);
    }

    @Test
    void aFilterLargerThanOneAllGatherArrivesWhole() throws Exception {
        List<Query> query = cluster.query();
        List<RuntimeFilter> filters = query.stream()
                .map(member -> RuntimeFilter.open(member, "f", member.rank() == 2 ? 1 : 0, 8 << 20))
                .toList();
        RuntimeFilter.Part part = filters.get(2).newPart(K);
        try (Batch keys = Columns.batch(Columns.longs(cluster.allocator, "k", 1_100_000, key -> 10L * key))) {
            part.add(keys.root());
        }
        complete(List.of(part), filters);

        assertThat(shuffle(query, filters).exchange("x").total().get(Counter.ROWS_RECEIVED))
                .isBetween(100_000L, 118_000L);
    }

    @Test
    void aFilterOfNoKeysDropsEveryRow() throws Exception {
        List<Query> query = cluster.query();

        Profile profile = shuffle(query, filterOf(query, 0, key -> key));

        assertThat(profile.exchange("x").total().get(Counter.ROWS_SENT)).isZero();
    }

    @Test
    void aSinkWithAFilterStillMatchesColumnsByPosition() throws Exception {
        List<Query> query = cluster.query();
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1).build();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        Sink sink = query.get(0).openSink(exchange, 0);
        sink.addFilter(filterOf(query, 2, key -> key + 5).get(0), K);

        sink.write(Columns.batch(Columns.longs(cluster.allocator, "renamed", 10, row -> row)));
        sink.finish();

        assertThat(Cluster.keysOf(source)).containsExactly(5L, 6L);
        Cluster.finish(query);
    }

    @Test
    void partsOfDifferentWidthsMerge() throws Exception {
        List<Query> query = cluster.query();
        List<RuntimeFilter> filters = query.stream()
                .map(member -> RuntimeFilter.open(member, "f", member.rank() == 0 ? 0 : 1))
                .toList();
        List<RuntimeFilter.Part> parts = List.of(
                filters.get(1).newPart(List.of("narrow")), filters.get(2).newPart(K));
        IntVector narrow = new IntVector("narrow", cluster.allocator);
        narrow.setSafe(0, 7);
        narrow.setValueCount(1);
        try (Batch one = Columns.batch(narrow);
                Batch other = cluster.range(8, 2)) {
            parts.get(0).add(one.root());
            parts.get(1).add(other.root());
        }
        complete(parts, filters);

        assertThat(shuffle(query, filters).exchange("x").total().get(Counter.ROWS_RECEIVED))
                .isEqualTo(3);
    }

    @Test
    void aWaitEndsAtItsLimitOrWhenAMemberLeavesAndTheQueryGoesOn() throws Exception {
        List<Query> query = cluster.query();
        RuntimeFilter filter = RuntimeFilter.open(query.get(0), "f", 0);
        assertThat(filter.await(Duration.ofMillis(1))).isFalse();

        query.get(1).close();

        assertThat(filter.arrival().get()).isFalse();
        Cluster.finish(List.of(query.get(0), query.get(2)));
    }

    @Test
    void aPartThatIsClosedUnfinishedEndsTheWaitOnEveryMemberAndNoRowIsDropped() throws Exception {
        List<Query> query = cluster.query();
        List<RuntimeFilter> filters = query.stream()
                .map(member -> RuntimeFilter.open(member, "f", member.rank() == 2 ? 2 : 0))
                .toList();

        filters.get(2).newPart(K).close();
        filters.get(2).newPart(K).finish();

        for (RuntimeFilter filter : filters) {
            assertThat(filter.await(Duration.ofHours(1))).isFalse();
        }
        assertThat(shuffle(query, filters).exchange("x").total().get(Counter.ROWS_RECEIVED))
                .isEqualTo(1_000_000);
    }

    @Test
    void aPartMayBeClosedAfterItsMemberHasFinished() throws Exception {
        List<Query> query = cluster.query();
        RuntimeFilter filter = RuntimeFilter.open(query.get(0), "f", 1);
        try (RuntimeFilter.Part unused = filter.newPart(K)) {
            assertThat(query.get(0).finishAsync()).isNotDone();
        }

        assertThat(filter.arrival()).isCompletedWithValue(false);
        Cluster.finish(query);
    }

    @Test
    void membersThatGiveAFilterDifferentSizesAreTold() {
        List<Query> query = cluster.query();
        query.forEach(member -> RuntimeFilter.open(member, "f", 0, 1024 << member.rank()));

        assertThat(Cluster.failureOf(query.get(0).outcome()))
                .hasMessageContaining("Filter 'f' cannot be merged. One member gave the filter")
                .satisfies(failure -> assertThat(failure.kind()).isEqualTo(Kind.MISMATCH));
    }

    @Test
    void wrongUseIsRefusedWithTheReason() throws Exception {
        List<Query> query = cluster.query();
        RuntimeFilter filter = RuntimeFilter.open(query.get(0), "f", 1);
        RuntimeFilter.Part part = filter.newPart(List.of("id"));
        Sink sink = query.get(0)
                .openSink(cluster.keys(Partitioning.gather(), on(0), 1).build(), 0);

        assertThatThrownBy(() -> filter.newPart(K)).hasMessageContaining("only 1 parts");
        assertThatThrownBy(() -> sink.addFilter(filter, List.of("j"))).hasMessageContaining("no column 'j'");
        try (Batch batch = cluster.range(0, 1)) {
            assertThatThrownBy(() -> part.add(batch.root())).hasMessageContaining("no column 'id'");
            part.finish();
            assertThatThrownBy(() -> part.add(batch.root())).hasMessageContaining("has finished");
        }
    }

    /** Built on the last member, and there on all. */
    private List<RuntimeFilter> filterOf(List<Query> query, int keys, IntToLongFunction value) throws Exception {
        List<RuntimeFilter> filters = query.stream()
                .map(member -> RuntimeFilter.open(member, "f", member.rank() == 2 ? 1 : 0))
                .toList();
        RuntimeFilter.Part part = filters.get(2).newPart(K);
        try (Batch batch = Columns.batch(Columns.longs(cluster.allocator, "k", keys, value))) {
            part.add(batch.root());
        }
        complete(List.of(part), filters);
        return filters;
    }

    private static void complete(List<RuntimeFilter.Part> parts, List<RuntimeFilter> filters) throws Exception {
        parts.forEach(RuntimeFilter.Part::finish);
        for (RuntimeFilter filter : filters) {
            assertThat(filter.await(Duration.ofMinutes(1))).isTrue();
        }
    }

    /** Sends the keys below a million from the first node to the second. */
    private Profile shuffle(List<Query> query, List<RuntimeFilter> filters) throws Exception {
        Exchange exchange = cluster.keys(Partitioning.hash("k"), on(0), 1)
                .compression(Compression.NONE)
                .build();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        Sink sink = query.get(0).openSink(exchange, 0);
        if (filters != null) {
            sink.addFilter(filters.get(0), K);
        }
        Future<Void> sent = cluster.send(sink, 0, 1_000_000);
        Cluster.keysOf(source);
        sent.get();
        return finish(query);
    }

    private static Profile finish(List<Query> query) throws Exception {
        Profile profile = Profile.merge(query.stream().map(Query::profile).toList());
        Cluster.finish(query);
        return profile;
    }

    private long socketBytes() {
        return IntStream.range(0, 3)
                .mapToLong(rank -> cluster.node(rank).metric(NodeMetric.TOTAL_RECEIVED_BYTES))
                .sum();
    }
}
