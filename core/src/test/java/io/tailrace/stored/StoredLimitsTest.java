package io.tailrace.stored;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.storage.Storage;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Columns;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntToLongFunction;
import java.util.function.LongConsumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Memory, block sizes and requests. {@code -Dtasks=1000} runs the full size of docs/stored-exchanges.md. */
class StoredLimitsTest extends StoreFixture {
    private static final int TASKS = Integer.getInteger("tasks", 5);

    private TaskOutput write(StoredExchange exchange, int task, int rows, IntToLongFunction key, BufferAllocator memory)
            throws IOException {
        try (TaskWriter writer = store.openWriter(exchange, task, memory)) {
            for (int done = 0; done < rows; done += 4096) {
                int first = done;
                writer.write(Columns.batch(Columns.longs(
                        allocator, "k", Math.min(4096, rows - done), row -> key.applyAsLong(first + row))));
            }
            return writer.commit().output();
        }
    }

    private static void forEachKey(PartitionReader opened, LongConsumer action) throws IOException {
        try (PartitionReader reader = opened) {
            for (Batch next = reader.take(); next != null; next = reader.take()) {
                try (Batch batch = next) {
                    BigIntVector keys = (BigIntVector) batch.root().getVector(0);
                    for (int row = 0; row < batch.rowCount(); row++) {
                        action.accept(keys.get(row));
                    }
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 10_000})
    void aTaskFarLargerThanMemoryKeepsItsOrderAndFillsItsBlocks(int partitions) throws IOException {
        int rows = 2_000_000;
        StoredExchange exchange =
                keys(modulo(), partitions).compression(Compression.NONE).build();
        try (BufferAllocator small = allocator.newChildAllocator("small", 0, 2 << 20)) {
            TaskOutput output = write(exchange, 0, rows, row -> row, small);
            // It took half of the limit, and never went beyond that.
            assertThat(small.getPeakMemoryAllocation()).isLessThan(1_100_000);
            long blocks = (output.storedBytes() - output.bytes()) / 24;
            assertThat(blocks).isLessThanOrEqualTo(Math.max(partitions, rows / 3000));

            long[] count = {0};
            int each = rows / partitions;
            StoredExchange reading =
                    keys(modulo(), partitions).readerBufferBytes(1 << 18).build();
            forEachKey(store.openReader(reading, List.of(output), 0, partitions, small), key -> {
                if (key != count[0] / each + count[0] % each * partitions) {
                    throw new AssertionError("Row " + count[0] + " is " + key);
                }
                count[0]++;
            });
            assertThat(count[0]).isEqualTo(rows);
        }
    }

    @Test
    void tenThousandPartitionsTakeTwoObjectsATaskAndTwoReadsATaskAndRange() throws IOException {
        Map<String, Long> calls = new TreeMap<>();
        Storage local = Storage.open(folder.toString());
        Storage counting = (Storage) Proxy.newProxyInstance(
                Storage.class.getClassLoader(), new Class<?>[] {Storage.class}, (proxy, method, arguments) -> {
                    calls.merge(method.getName(), 1L, Long::sum);
                    if (method.getName().equals("readFully")) {
                        calls.merge("bytes", (long) ((ByteBuffer) arguments[2]).remaining(), Long::sum);
                    }
                    return method.invoke(local, arguments);
                });
        store.close();
        store = new ExchangeStore(counting, folder.toString(), new SpillFolder(folder, Long.MAX_VALUE, Duration.ZERO));
        allocator.setLimit(256 << 20);
        StoredExchange exchange = keys(modulo(), 10_000).build();
        for (long task = 0; task < TASKS; task++) {
            long first = task * 10_000;
            write(exchange, (int) task, 10_000, row -> first + row, allocator);
        }
        assertThat(files()).hasSize(2 * TASKS);
        assertThat(calls)
                .isEqualTo(Map.of("create", (long) TASKS, "list", (long) TASKS, "createIfAbsent", (long) TASKS));

        calls.clear();
        List<TaskOutput> outputs = store.outputs(exchange, TASKS);
        assertThat(store.sizes(exchange, outputs, 0, 10_000).rows(1234, 1235)).isEqualTo(TASKS);
        assertThat(calls).containsEntry("list", 1L).containsEntry("readFully", 2L * TASKS);

        calls.clear();
        BitSet seen = new BitSet();
        for (int from = 0; from < 10_000; from += 100) {
            int range = from / 100;
            forEachKey(store.openReader(exchange, outputs, from, from + 100, allocator), key -> {
                if (key % 10_000 / 100 != range || seen.get((int) key)) {
                    throw new AssertionError(key + " is repeated or misplaced");
                }
                seen.set((int) key);
            });
        }
        assertThat(seen.cardinality()).isEqualTo(TASKS * 10_000);
        assertThat(calls).containsOnlyKeys("readFully", "bytes").containsEntry("readFully", 200L * TASKS);
        assertThat(calls.get("bytes")).isLessThan(TASKS * Files.size(data(outputs.get(0))) * 101 / 100);
    }

    @Test
    void aMergeKeepsToTheMemoryThatItsRefusalAsksFor() throws IOException {
        StoredExchange exchange = keys(Partitioning.gather(), 1)
                .mergeBy(List.of(SortKey.ascending("k")))
                .build();
        List<TaskOutput> outputs = new ArrayList<>();
        for (int task = 0; task < TASKS; task++) {
            long first = task;
            outputs.add(write(exchange, task, 10_000, row -> first + (long) row * TASKS, allocator));
        }
        try (BufferAllocator small = allocator.newChildAllocator("small", 0, 1 << 16)) {
            ExchangeException refusal = catchThrowableOfType(
                    ExchangeException.class, () -> store.openReader(exchange, outputs, 0, 1, small));
            assertThat(refusal.kind()).isEqualTo(ExchangeException.Kind.MEMORY);
            long needed = Long.parseLong(refusal.getMessage().replaceAll(".* needs at least (\\d+) bytes.*", "$1"));
            assertThat(needed).isLessThan((3 << 20) + TASKS * (80L << 10));
            small.setLimit(needed);

            long[] next = {0};
            forEachKey(store.openReader(exchange, outputs, 0, 1, small), key -> {
                if (key != next[0]++) {
                    throw new AssertionError(key + " is out of order");
                }
            });
            assertThat(next[0]).isEqualTo(TASKS * 10_000L);
        }
    }

    @Test
    void aWriterWithoutItsMinimumIsRefused() {
        allocator.setLimit(1000);

        assertThatThrownBy(() -> store.openWriter(keys(modulo(), 2).build(), 0, allocator))
                .hasFieldOrPropertyWithValue("kind", ExchangeException.Kind.MEMORY)
                .hasMessageContaining("needs at least 8192 bytes");
    }
}
