package io.tailrace.stored;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.Partitioner;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.spec.Compression;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import io.tailrace.testing.SortedBatches;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every type and partitioning, against plain models. */
class StoredRowsTest extends StoreFixture {
    private static final int[] PARTITIONS = {1, 3, 20, 700, 5000};

    /** It also chooses the store. */
    private StoredExchange.Builder withRandomSettings(Random random, StoredExchange.Builder exchange)
            throws IOException {
        store.close();
        store = random.nextBoolean() ? ExchangeStore.open(folder.toString()) : remote(new MemoryStorage());
        return exchange.batchRows(1 << random.nextInt(13))
                .writerBufferBytes(4096L << random.nextInt(12))
                .readerBufferBytes(4096L << random.nextInt(12))
                .compression(Seeds.oneOf(random, Compression.values()));
    }

    @Test
    void rowsOfAnyTypeComeBackInTheirPartitionsAndOrder() {
        Seeds.forEach(40, random -> {
            RandomSchemas schemas = new RandomSchemas(random);
            int partitions = PARTITIONS[random.nextInt(PARTITIONS.length)];
            StoredExchange exchange = withRandomSettings(
                            random,
                            StoredExchange.builder(
                                    "x", schemas.schema(4, schemas.field("k", RandomSchemas.Use.HASH_KEY))))
                    .partitioning(Partitioning.hash("k"), partitions)
                    .build();
            int from = random.nextBoolean() ? 0 : random.nextInt(partitions);
            int to = random.nextBoolean() ? partitions : from + 1 + random.nextInt(partitions - from);
            List<List<Object>> byTask = new ArrayList<>();
            Map<Integer, List<List<Object>>> byPartition = new TreeMap<>();
            List<TaskOutput> outputs = new ArrayList<>();
            for (int task = 0; task < 2; task++) {
                Map<Integer, List<List<Object>>> own = new TreeMap<>();
                try (TaskWriter writer = store.openWriter(exchange, task, allocator)) {
                    for (int i = random.nextInt(4); i > 0; i--) {
                        Batch batch =
                                new RandomBatches(random, allocator).batch(exchange.settings, random.nextInt(300));
                        int[] places = Partitioner.hash(List.of("k"), partitions)
                                .partition(batch.root(), batch.dictionaries());
                        List<List<Object>> rows = Rows.of(batch);
                        for (int row = 0; row < rows.size(); row++) {
                            if (places[row] >= from && places[row] < to) {
                                own.computeIfAbsent(places[row], key -> new ArrayList<>())
                                        .add(rows.get(row));
                                byPartition
                                        .computeIfAbsent(places[row], key -> new ArrayList<>())
                                        .add(rows.get(row));
                            }
                        }
                        writer.write(batch);
                    }
                    outputs.add(writer.commit().output());
                }
                own.values().forEach(byTask::addAll);
            }

            assertThat(rows(exchange, outputs, from, to)).isEqualTo(byTask);
            assertThat(byPartition(exchange, outputs, from, to)).containsExactlyEntriesOf(byPartition);
            PartitionSizes sizes = store.sizes(exchange, outputs, from, to);
            assertThat(sizes.rows(from, to)).isEqualTo(byTask.size());
            byPartition.forEach((partition, rows) ->
                    assertThat(sizes.rows(partition, partition + 1)).isEqualTo(rows.size()));
            store.delete("x");
        });
    }

    private Map<Integer, List<List<Object>>> byPartition(
            StoredExchange exchange, List<TaskOutput> outputs, int from, int to) throws IOException {
        Map<Integer, List<List<Object>>> found = new LinkedHashMap<>();
        try (PartitionReader reader = store.openReaderByPartition(exchange, outputs, from, to, allocator);
                ArrowReader arrow = reader.asReader()) {
            int last = PartitionReader.EVERY_PARTITION;
            while (arrow.loadNextBatch()) {
                assertThat(reader.partition()).isGreaterThanOrEqualTo(last);
                last = reader.partition();
                found.computeIfAbsent(last, key -> new ArrayList<>())
                        .addAll(Rows.of(arrow.getVectorSchemaRoot(), arrow));
            }
        }
        return found;
    }

    @Test
    void sortedTasksOfAnyTypeMergeWithTiesToTheEarlierOne() {
        Seeds.forEach(25, random -> {
            List<SortKey> keys = SortedBatches.keys(random);
            StoredExchange exchange = withRandomSettings(
                            random, StoredExchange.builder("x", SortedBatches.schema(random, keys, 2)))
                    .partitioning(random.nextBoolean() ? Partitioning.gather() : Partitioning.broadcast(), 1)
                    .mergeBy(keys)
                    .build();
            List<List<Object>> expected = new ArrayList<>();
            int tasks = 1 + random.nextInt(4);
            for (int task = 0; task < tasks; task++) {
                try (TaskWriter writer = store.openWriter(exchange, task, allocator)) {
                    for (Batch batch : SortedBatches.batches(
                            random, allocator, exchange.settings, keys, random.nextInt(200), 80)) {
                        expected.addAll(Rows.of(batch));
                        writer.write(batch);
                    }
                    writer.commit();
                }
            }
            expected.sort(Rows.order(exchange.schema(), keys));

            assertThat(rows(exchange, store.outputs(exchange, tasks), 0, 1)).isEqualTo(expected);
            store.delete("x");
        });
    }

    @Test
    void rangesThatMergeGiveOneOrderAndAnUnsortedTaskIsNamed() throws IOException {
        List<SortKey> order = List.of(SortKey.ascending("k"));
        StoredExchange exchange;
        try (Batch points = batch(10, 20)) {
            exchange = keys(Partitioning.range(Partitioner.splitAt(order, points.root())), 3)
                    .mergeBy(order)
                    .build();
        }
        List<TaskOutput> outputs = List.of(
                commit(exchange, 0, 1, 15, 25).output(),
                commit(exchange, 1, 0, 2, 21).output());
        TaskOutput unsorted = commit(exchange, 7, 3, 2).output();

        assertThat(read(exchange, outputs, 0, 3)).containsExactly(0L, 1L, 2L, 15L, 21L, 25L);
        assertThat(read(exchange, outputs, 1, 3)).containsExactly(15L, 21L, 25L);
        assertThatThrownBy(() -> read(exchange, List.of(unsorted), 0, 1))
                .hasFieldOrPropertyWithValue("kind", ExchangeException.Kind.UNSORTED)
                .hasMessageStartingWith("Task 7 ");
    }

    @Test
    void aBroadcastIsStoredOnceAndEveryRangeGetsItOnce() throws IOException {
        StoredExchange exchange = keys(Partitioning.broadcast(), 100).build();
        List<TaskOutput> outputs = List.of(commit(exchange, 0, 1, 2).output());

        assertThat(read(exchange, outputs, 99, 100)).containsExactly(1L, 2L);
        assertThat(read(exchange, outputs, 0, 100)).containsExactly(1L, 2L);
        assertThat(store.sizes(exchange, outputs, 5, 9).rows(6, 8)).isEqualTo(2);
        assertThat(byPartition(exchange, outputs, 3, 4)).containsOnlyKeys(PartitionReader.EVERY_PARTITION);
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 3000})
    void nullsAndTheFirstRowReachEveryRangeOnce(int partitions) throws IOException {
        StoredExchange exchange = keys(Partitioning.replicateNullsAndAny(Partitioning.hash("k")), partitions)
                .build();
        try (TaskWriter writer = store.openWriter(exchange, 0, allocator)) {
            Batch batch = batch(0, 1, 2);
            batch.root().getVector(0).setNull(2);
            writer.write(batch);
            writer.commit();
        }
        List<TaskOutput> outputs = store.outputs(exchange, 1);

        // The key 1 is at 0.898 of the partitions.
        assertThat(read(exchange, outputs, 1, partitions / 2)).containsExactly(0L, null);
        assertThat(read(exchange, outputs, partitions / 2, partitions)).containsExactly(0L, null, 1L);
        assertThat(byPartition(exchange, outputs, 0, partitions)).hasSize(2);
    }

    @Test
    void aJoinOnHotKeysFindsEachPairOnceHoweverPartitionsAreJoined() throws IOException {
        HotKeys hot = new HotKeys(List.of(new HotKeys.HotKey(0xE5FDC025E13EEED5L, 0.5, "1")));
        StoredExchange probe =
                keys(Partitioning.spreadHotKeys(List.of("k"), hot), 8).build();
        StoredExchange build = StoredExchange.builder("build", KEYS)
                .partitioning(Partitioning.replicateHotKeys(List.of("k"), hot), 8)
                .build();
        List<TaskOutput> probes =
                List.of(commit(probe, 0, 1, 1, 1, 1, 1, 1, 1, 1, 0, 2, 3).output());
        List<TaskOutput> builds = List.of(commit(build, 0, 0, 1, 2).output());

        for (int width : new int[] {1, 2, 8}) {
            int pairs = 0;
            for (int from = 0; from < 8; from += width) {
                List<Long> table = read(build, builds, from, from + width);
                List<Long> rows = read(probe, probes, from, from + width);
                assertThat(Collections.frequency(rows, 1L)).isEqualTo(width);
                pairs += rows.stream()
                        .mapToInt(key -> Collections.frequency(table, key))
                        .sum();
            }
            assertThat(pairs).isEqualTo(10);
        }
    }

    @Test
    void bucketsAreThoseOfSparkAndIceberg() throws IOException {
        List<Integer> buckets = IntStream.range(0, 16).boxed().toList();
        StoredExchange spark = keys(Partitioning.bucket(HashFunction.SPARK, List.of("k"), buckets), 16)
                .build();
        StoredExchange iceberg = keys(Partitioning.bucket(HashFunction.ICEBERG, List.of("k"), buckets), 16)
                .build();

        assertThat(byPartition(spark, List.of(commit(spark, 0, 1).output()), 0, 16))
                .containsOnlyKeys(Math.floorMod(-1712319331, 16));
        assertThat(byPartition(iceberg, List.of(commit(iceberg, 1, 34).output()), 0, 16))
                .containsOnlyKeys(2017239379 % 16);
    }

    @Test
    void roundRobinDealsBlocksAndEachTaskStartsElsewhere() throws IOException {
        StoredExchange exchange =
                keys(Partitioning.roundRobin(), 3).batchRows(2).build();
        List<TaskOutput> outputs = List.of(
                commit(exchange, 0, 0, 1, 2, 3).output(),
                commit(exchange, 2, 4, 5, 6).output());

        assertThat(read(exchange, outputs, 0, 1)).containsExactly(0L, 1L, 6L);
        assertThat(read(exchange, outputs, 1, 2)).containsExactly(2L, 3L);
        assertThat(read(exchange, outputs, 2, 3)).containsExactly(4L, 5L);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3000})
    void aRowFarLargerThanTheBuffersIsKept(int partitions) throws IOException {
        String text = "x".repeat(3 << 20);
        Batch batch = Columns.batch(Columns.strings(allocator, "s", "a", text, "b"));
        StoredExchange exchange = StoredExchange.builder("x", batch.root().getSchema())
                .partitioning(Partitioning.hash("s"), partitions)
                .writerBufferBytes(1 << 18)
                .readerBufferBytes(1 << 16)
                .build();
        List<List<Object>> expected = Rows.of(batch);
        try (TaskWriter writer = store.openWriter(exchange, 0, allocator)) {
            writer.write(batch);
            writer.commit();
        }

        assertThat(Rows.counted(rows(exchange, store.outputs(exchange, 1), 0, partitions))
                        .equals(Rows.counted(expected)))
                .isTrue();
    }
}
