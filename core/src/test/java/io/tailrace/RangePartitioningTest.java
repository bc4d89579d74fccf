package io.tailrace;

import static io.tailrace.RangeSampler.FrequentKeys.KEEP_TOGETHER;
import static io.tailrace.RangeSampler.FrequentKeys.SPREAD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.tailrace.RangeSampler.FrequentKeys;
import io.tailrace.data.Batch;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.spec.SplitPoints;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import io.tailrace.testing.SortedBatches;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ViewVarCharVector;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class RangePartitioningTest {
    private static final List<SortKey> BY_K = List.of(SortKey.ascending("k"));

    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void nothingLeaks() {
        allocator.close();
    }

    private static Exchange.Builder exchange(Schema schema, Partitioning partitioning) {
        List<Address> nodes = List.of(Address.loopback(1));
        return Exchange.builder("test", schema)
                .partitioning(partitioning)
                .senders(nodes)
                .receivers(nodes);
    }

    @Test
    void aRowsPartitionIsTheNumberOfGivenPointsThatAreNotAfterIt() {
        Seeds.forEach(500, random -> {
            List<SortKey> keys = SortedBatches.keys(random);
            Exchange exchange = exchange(SortedBatches.schema(random, keys, 1), Partitioning.gather())
                    .build();
            Comparator<List<Object>> order = Rows.order(exchange.schema(), keys);
            List<Batch> given =
                    SortedBatches.batches(random, allocator, exchange, keys, 1 + random.nextInt(20), 1 << 30);
            try (Batch points = given.get(0);
                    Batch other = new RandomBatches(random, allocator).batch(exchange, 60)) {
                Partitioner partitioner =
                        Partitioner.range(Partitioner.splitAt(keys, points.root(), points.dictionaries()));
                List<List<Object>> cuts = Rows.of(points);
                for (Batch batch : List.of(points, other)) {
                    int[] expected = Rows.of(batch).stream()
                            .mapToInt(row -> (int) cuts.stream()
                                    .filter(cut -> order.compare(cut, row) <= 0)
                                    .count())
                            .toArray();
                    assertThat(partitioner.partition(batch.root(), batch.dictionaries()))
                            .as("%s by %s", exchange.schema(), keys)
                            .isEqualTo(expected);
                }
            }
        });
    }

    @Test
    void sampledPartitionsAreInOrderAndShareAKeyOnlyIfAskedTo() {
        Seeds.forEach(200, random -> {
            List<SortKey> keys = SortedBatches.keys(random);
            Schema schema = SortedBatches.schema(random, keys, 1);
            Exchange exchange = exchange(schema, Partitioning.gather()).build();
            Comparator<List<Object>> order = Rows.order(schema, keys);
            FrequentKeys frequent = random.nextBoolean() ? SPREAD : KEEP_TOGETHER;
            int partitions = 1 + random.nextInt(12);
            RangeSampler sampler = RangeSampler.of(schema, keys, partitions);
            try (Batch batch = new RandomBatches(random, allocator).batch(exchange, 120)) {
                if (random.nextInt(10) > 0) {
                    sampler.add(batch.root(), batch.dictionaries());
                }
                int[] chosen =
                        Partitioner.range(sampler.splitPoints(frequent)).partition(batch.root(), batch.dictionaries());
                List<List<Object>> rows = Rows.of(batch);
                List<Integer> sorted =
                        new ArrayList<>(IntStream.range(0, rows.size()).boxed().toList());
                sorted.sort(Comparator.<Integer>comparingInt(row -> chosen[row]).thenComparing(rows::get, order));
                assertThat(sorted.stream().map(rows::get).toList()).isSortedAccordingTo(order);
                assertThat(Arrays.stream(chosen)).allMatch(partition -> partition >= 0 && partition < partitions);
                for (int i = 1; frequent == KEEP_TOGETHER && i < sorted.size(); i++) {
                    if (order.compare(rows.get(sorted.get(i - 1)), rows.get(sorted.get(i))) == 0) {
                        assertThat(chosen[sorted.get(i)]).isEqualTo(chosen[sorted.get(i - 1)]);
                    }
                }
            }
        });
    }

    @Test
    void partitionsAreEvenForRandomSortedPeriodicAndSkewedKeys() {
        Random random = new Random(1);
        List<IntToLongFunction> inputs = List.of(
                row -> random.nextLong(),
                row -> row,
                row -> -row,
                row -> row % 64,
                row -> row % 2 == 0 ? 7 : random.nextInt(),
                row -> Math.max(row, 100_000),
                row -> row % 3,
                row -> 5);
        for (IntToLongFunction input : inputs) {
            assertThat(sizes(input, 12, SPREAD)).allMatch(size -> size > 19_000 && size < 21_000);
        }
    }

    @Test
    void aFrequentKeyThatIsKeptTogetherLeavesTheLaterPartitionsEven() {
        List<Integer> sizes = sizes(row -> Math.max(row, 140_000), 6, KEEP_TOGETHER);
        assertThat(sizes.get(0)).isEqualTo(140_001);
        assertThat(sizes.subList(1, 6)).allMatch(size -> size > 19_000 && size < 21_000);
    }

    private List<Integer> sizes(IntToLongFunction key, int partitions, FrequentKeys frequent) {
        try (Batch batch = Columns.batch(Columns.longs(allocator, "k", 240_000, key))) {
            RangeSampler sampler = RangeSampler.of(batch.root().getSchema(), BY_K, partitions);
            sampler.add(batch.root());
            int[] sizes = new int[partitions];
            for (int partition :
                    Partitioner.range(sampler.splitPoints(frequent)).partition(batch.root())) {
                sizes[partition]++;
            }
            return Arrays.stream(sizes).boxed().toList();
        }
    }

    @Test
    void aRowCountsAsManyAsItStandsFor() {
        try (Batch light = Columns.batch(Columns.longs(allocator, "k", 3000, row -> row));
                Batch heavy = Columns.batch(Columns.longs(allocator, "k", 100, row -> 10_000 + row));
                Batch probe = Columns.batch(Columns.longs(allocator, "k", 2900, 10_005, 10_045, 10_055))) {
            RangeSampler sampler = RangeSampler.of(light.root().getSchema(), BY_K, 3);
            sampler.add(light.root(), light.dictionaries(), 1000);
            sampler.add(heavy.root(), heavy.dictionaries(), 60_000);
            assertThat(Partitioner.range(sampler.splitPoints(SPREAD)).partition(probe.root()))
                    .containsExactly(0, 1, 1, 2);
        }
    }

    @Test
    void keysThatDifferOnlyPastWhatIsSampledStayInOrder() {
        String shared = "x".repeat(3000);
        try (Batch batch =
                Columns.batch(Columns.strings(allocator, "k", 900, row -> (row / 450) + shared + (1000 + row)))) {
            RangeSampler sampler = RangeSampler.of(batch.root().getSchema(), BY_K, 6);
            sampler.add(batch.root());
            int[] chosen = Partitioner.range(sampler.splitPoints(SPREAD)).partition(batch.root());
            assertThat(chosen).isSorted();
            assertThat(chosen[899]).isGreaterThan(chosen[0]);
        }
    }

    @Test
    void pointsServeAnyLayoutOfTheirValues() {
        String[] words = {"apple", "melon", "melon and more than twelve bytes", null};
        try (Batch points = Columns.batch(Columns.strings(allocator, "k", "b", "melon and more"));
                Batch views =
                        Columns.batch(Columns.fill(new ViewVarCharVector("k", allocator), 4, row -> words[row]))) {
            assertThat(Partitioner.range(Partitioner.splitAt(BY_K, points.root()))
                            .partition(views.root()))
                    .containsExactly(0, 1, 2, 2);
        }
    }

    @Test
    void pointsThatCannotWorkAreRefusedWithTheReason() {
        try (Batch numbers = Columns.batch(Columns.longs(allocator, "k", 10, 20));
                Batch words = Columns.batch(Columns.strings(allocator, "k", "b", "a"))) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> Partitioner.splitAt(BY_K, words.root()))
                    .withMessage("Split points must be in the order [k], but row 1 belongs before row 0.");
            Partitioning range = Partitioning.range(Partitioner.splitAt(BY_K, numbers.root()));
            assertThatIllegalArgumentException()
                    .isThrownBy(exchange(numbers.root().getSchema(), range).driversPerReceiver(4)::build)
                    .withMessage("Exchange 'test' has 4 partitions, but split points for 3.");
            assertThatIllegalArgumentException()
                    .isThrownBy(exchange(words.root().getSchema(), range).driversPerReceiver(3)::build)
                    .withMessage("Column 'k' holds strings or binaries, but its split points hold integers.");
        }
    }

    @Test
    void nodesCanTellTheirPointsApart() {
        assertThat(points(10, 20)).isEqualTo(points(10, 20)).isNotEqualTo(points(10, 21));
        assertThat(points(10, 20).toString())
                .isEqualTo(points(10, 20).toString())
                .isNotEqualTo(points(10, 21).toString());
    }

    private SplitPoints points(long... values) {
        try (Batch batch = Columns.batch(Columns.longs(allocator, "k", values))) {
            return Partitioner.splitAt(BY_K, batch.root());
        }
    }
}
