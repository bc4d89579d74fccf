package io.tailrace.internal.sort;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.data.Batch;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.partition.SplitterFixture;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import io.tailrace.testing.SortedBatches;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class BatchSorterTest {
    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void nothingLeaks() {
        allocator.close();
    }

    private static Exchange exchange(Schema schema) {
        return SplitterFixture.exchange(schema, Partitioning.gather(), 1).build();
    }

    @Test
    void itIsAStableSortForEveryKeyType() {
        Seeds.forEach(300, random -> {
            List<SortKey> keys = SortedBatches.keys(random);
            Exchange exchange = exchange(SortedBatches.schema(random, keys, 2));
            List<Batch> batches = new ArrayList<>();
            for (int i = random.nextInt(4); i > 0; i--) {
                batches.add(new RandomBatches(random, allocator).batch(exchange, random.nextInt(200)));
            }
            check(exchange, keys, batches, 1 + random.nextInt(600));
        });
    }

    @Test
    void stringsThatShareLongStartsAndTieOftenAreSorted() {
        Random random = new Random(1);
        List<IntFunction<String>> inputs = List.of(
                row -> "https://example.org/" + random.nextInt(3) + "/items/of/a/kind/" + random.nextInt(500),
                row -> "x".repeat(random.nextInt(400)),
                row -> "\0".repeat(random.nextInt(20)),
                row -> random.nextInt(9) == 0 ? null : random.nextBoolean() ? "" : "Customer#" + random.nextInt(99));
        for (IntFunction<String> input : inputs) {
            for (boolean descending : new boolean[] {false, true}) {
                Batch batch = Columns.batch(
                        Columns.strings(allocator, "s", 3000, input),
                        Columns.longs(allocator, "n", 3000, row -> random.nextBoolean() ? random.nextLong() : row % 7),
                        Columns.longs(allocator, "id", 3000, row -> row));
                List<SortKey> keys = List.of(new SortKey("s", descending, !descending), SortKey.descending("n"));
                check(exchange(batch.root().getSchema()), keys, List.of(batch), 2000);
            }
        }
    }

    @Test
    void runningOutOfMemoryAtAnyPointLeaksNothing() {
        try (Batch batch = Columns.batch(Columns.longs(allocator, "k", 5000, row -> row * 7919L % 5000))) {
            Exchange exchange = exchange(batch.root().getSchema());
            for (int limit = 0; limit < 75_000; limit += 3000) {
                try (BufferAllocator small = allocator.newChildAllocator("small", 0, limit);
                        BatchSorter sorter = newSorter(exchange, List.of(SortKey.ascending("k")), small, 1000)) {
                    assertThatThrownBy(() -> {
                                sorter.add(batch.root(), batch.dictionaries());
                                sorter.next().close();
                            })
                            .isInstanceOf(OutOfMemoryException.class);
                }
            }
        }
    }

    private static BatchSorter newSorter(
            Exchange exchange, List<SortKey> keys, BufferAllocator allocator, int runRows) {
        return new BatchSorter(
                ExchangeKernels.layout(exchange),
                keys,
                exchange.batchRows(),
                exchange.maxRowBytes(),
                allocator,
                runRows);
    }

    private void check(Exchange exchange, List<SortKey> keys, List<Batch> batches, int runRows) {
        List<List<Object>> expected = new ArrayList<>();
        List<List<Object>> sorted = new ArrayList<>();
        try (BatchSorter sorter = newSorter(exchange, keys, allocator, runRows)) {
            for (Batch batch : batches) {
                expected.addAll(Rows.of(batch));
                sorter.add(batch.root(), batch.dictionaries());
                batch.close();
            }
            for (Batch batch = sorter.next(); batch != null; batch = sorter.next()) {
                sorted.addAll(Rows.of(batch));
                batch.close();
            }
        }
        expected.sort(Rows.order(exchange.schema(), keys));
        assertThat(sorted).as("%s by %s", exchange.schema(), keys).isEqualTo(expected);
    }
}
