package io.tailrace.stored;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Columns;
import io.tailrace.testing.Rows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A store in a temporary folder, and an allocator that must end empty. */
abstract class StoreFixture {
    static final Schema KEYS = new Schema(List.of(Field.nullable("k", new ArrowType.Int(64, true))));

    @TempDir
    Path folder;

    final BufferAllocator allocator = new RootAllocator();
    ExchangeStore store;

    @BeforeEach
    void openStore() throws IOException {
        store = ExchangeStore.open(folder.toString());
    }

    @AfterEach
    void nothingIsLeft() {
        store.close();
        assertThat(allocator.getChildAllocators()).isEmpty();
        allocator.close();
    }

    /** A store that overlaps its requests, as on S3. */
    ExchangeStore remote(MemoryStorage storage) {
        return new ExchangeStore(storage, "s3://bucket", new SpillFolder(folder, Long.MAX_VALUE, Duration.ZERO));
    }

    static StoredExchange.Builder keys(Partitioning partitioning, int partitions) {
        return StoredExchange.builder("x", KEYS).partitioning(partitioning, partitions);
    }

    /** The key modulo the partitions. */
    static Partitioning modulo() {
        return Partitioning.custom("modulo", (rows, dictionaries, partitions, out) -> {
            for (int i = 0; i < rows.getRowCount(); i++) {
                out[i] = (int) (((BigIntVector) rows.getVector(0)).get(i) % partitions);
            }
        });
    }

    Batch batch(long... keys) {
        return Columns.batch(Columns.longs(allocator, "k", keys));
    }

    TaskCommit commit(StoredExchange exchange, int task, long... keys) throws IOException {
        try (TaskWriter writer = store.openWriter(exchange, task, allocator)) {
            writer.write(batch(keys));
            return writer.commit();
        }
    }

    List<List<Object>> rows(StoredExchange exchange, List<TaskOutput> outputs, int from, int to) throws IOException {
        List<List<Object>> rows = new ArrayList<>();
        try (PartitionReader reader = store.openReader(exchange, outputs, from, to, allocator)) {
            for (Batch next = reader.take(); next != null; next = reader.take()) {
                try (Batch batch = next) {
                    assertThat(batch.rowCount()).isBetween(1, exchange.settings.batchRows());
                    rows.addAll(Rows.of(batch));
                }
            }
        }
        return rows;
    }

    List<Long> read(StoredExchange exchange, List<TaskOutput> outputs, int from, int to) throws IOException {
        return rows(exchange, outputs, from, to).stream()
                .map(row -> row.get(0) == null ? null : (Long) ((Number) row.get(0)).longValue())
                .toList();
    }

    List<String> files() throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(Files::isRegularFile)
                    .map(file -> folder.relativize(file).toString())
                    .sorted()
                    .toList();
        }
    }

    Path data(TaskOutput output) {
        return folder.resolve(output.exchange() + "/tailrace-task-" + output.task() + "/data-" + output.attemptId());
    }
}
