package io.tailrace.examples;

import io.tailrace.data.Batch;
import io.tailrace.error.TaskOutputException;
import io.tailrace.spec.Partitioning;
import io.tailrace.stored.ExchangeStore;
import io.tailrace.stored.PartitionReader;
import io.tailrace.stored.StoredExchange;
import io.tailrace.stored.TaskWriter;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Three tasks write a stored exchange. One's output is lost, and the reader has it run again. */
public final class StoredExample {
    private static final Schema SCHEMA = new Schema(List.of(Field.nullable("id", new ArrowType.Int(64, true))));

    private static final StoredExchange ORDERS = StoredExchange.builder("orders", SCHEMA)
            .partitioning(Partitioning.hash("id"), 200)
            .build();

    private StoredExample() {}

    public static void main(String[] args) throws IOException {
        System.out.println(run(args[0]) + " rows were read");
    }

    static long run(String location) throws IOException {
        try (BufferAllocator allocator = new RootAllocator(256 << 20);
                ExchangeStore store = ExchangeStore.open(location)) {
            for (int task = 0; task < 3; task++) {
                runTask(store, task, allocator);
            }
            store.discard(store.output(ORDERS, 1).orElseThrow());
            long rows = countRows(store, 3, allocator);
            store.delete("orders");
            return rows;
        }
    }

    static void runTask(ExchangeStore store, int task, BufferAllocator allocator) throws IOException {
        try (TaskWriter writer = store.openWriter(ORDERS, task, allocator)) {
            writer.write(scan(task, allocator));
            writer.commit(); // The first attempt to get here wins.
        }
    }

    static long countRows(ExchangeStore store, int tasks, BufferAllocator allocator) throws IOException {
        for (int retries = 0; ; retries++) {
            try (PartitionReader reader = store.openReader(ORDERS, store.outputs(ORDERS, tasks), 0, 200, allocator)) {
                long rows = 0;
                for (Batch batch = reader.take(); batch != null; batch = reader.take()) {
                    rows += batch.rowCount();
                    batch.close();
                }
                return rows;
            } catch (TaskOutputException lost) {
                if (retries == 3) {
                    throw lost;
                }
                store.discard(lost);
                runTask(store, lost.task(), allocator);
            }
        }
    }

    private static Batch scan(int task, BufferAllocator allocator) {
        VectorSchemaRoot root = VectorSchemaRoot.create(SCHEMA, allocator);
        for (int row = 0; row < 1000; row++) {
            ((BigIntVector) root.getVector(0)).setSafe(row, 1000L * task + row);
        }
        root.setRowCount(1000);
        return Batch.of(root);
    }
}
