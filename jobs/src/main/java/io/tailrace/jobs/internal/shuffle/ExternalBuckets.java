package io.tailrace.jobs.internal.shuffle;

import io.tailrace.Partitioner;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.input.TableKeys;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.Partitioning;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A shuffle into Spark's or Iceberg's buckets. A key is hashed with the type that its file gives it, which the rows keep
 * as they travel, except that DuckDB turns a UUID into text.
 */
final class ExternalBuckets {
    private static final int UUID_BYTES = 16;

    private ExternalBuckets() {}

    /** Refuses a key that the other system does not hash. */
    static Partitioning partitioning(
            HashFunction hash, TableKeys keys, TableScan scan, List<Integer> laneOfFile, Worker worker) {
        checkTypes(hash, keys, scan, worker);
        RowSchema rows = scan.rowSchema();
        for (int column : keys.columns()) {
            int field = scan.keyField(column);
            String name = keys.table().names().get(column);
            if (!rows.sqlTypes().isEmpty() && holdsUuids(DuckDbType.parse(rows.typeOf(field)))) {
                if (hash == HashFunction.SPARK) {
                    throw JobException.refused("Column '" + name
                            + "' holds UUIDs, which Spark does not hash: cast it to the type that it has in Spark.");
                }
                return icebergUuids(field, laneOfFile, worker.context().allocator());
            }
            if (keys.table().format() == Format.CSV) {
                warnIfInferred(hash, name, rows.schema().getFields().get(field).getType(), worker.context());
            }
        }
        return Partitioning.bucket(hash, keys.fields(scan), laneOfFile);
    }

    /** Checks the keys under the user's names, which a hidden key lacks. */
    private static void checkTypes(HashFunction hash, TableKeys keys, TableScan scan, Worker worker) {
        List<String> names = keys.table().names();
        List<Field> fields = keys.columns().stream()
                .distinct()
                .map(column -> {
                    Field field = scan.rowSchema().schema().getFields().get(scan.keyField(column));
                    return new Field(names.get(column), field.getFieldType(), field.getChildren());
                })
                .toList();
        var unused = JobExchanges.build(worker.exchanges()
                .allToAll("keys", new Schema(fields))
                .partitioning(Partitioning.bucket(
                        hash, keys.columns().stream().map(names::get).toList(), List.of(0))));
    }

    private static boolean holdsUuids(DuckDbType type) {
        return type.name().equals("UUID") || type.children().stream().anyMatch(ExternalBuckets::holdsUuids);
    }

    /** CSV does not say how wide a number is, or its scale. Iceberg hashes all integers alike. */
    private static void warnIfInferred(HashFunction hash, String name, ArrowType type, WorkerContext context) {
        boolean typeCounts = type instanceof ArrowType.Decimal
                || type instanceof ArrowType.FloatingPoint
                || (type instanceof ArrowType.Int && hash == HashFunction.SPARK);
        if (typeCounts && context.options().csv().types().keySet().stream().noneMatch(name::equalsIgnoreCase)) {
            context.note("The type of key " + name + " was inferred, and its buckets depend on it: if the other table"
                    + " has another, give that with --types.");
        }
    }

    /** Iceberg hashes a UUID's 16 bytes. */
    private static Partitioning icebergUuids(int field, List<Integer> laneOfFile, BufferAllocator allocator) {
        Partitioner files = Partitioner.hash(HashFunction.ICEBERG, List.of("uuid"), laneOfFile.size());
        return Partitioning.custom("iceberg-bucket(uuid)", (batch, dictionaries, partitions, out) -> {
            FieldVector texts = batch.getVector(field);
            try (FixedSizeBinaryVector uuids = new FixedSizeBinaryVector("uuid", allocator, UUID_BYTES)) {
                uuids.allocateNew(batch.getRowCount());
                ByteBuffer bytes = ByteBuffer.allocate(UUID_BYTES);
                for (int row = 0; row < batch.getRowCount(); row++) {
                    if (!texts.isNull(row)) {
                        UUID uuid = UUID.fromString(texts.getObject(row).toString());
                        bytes.clear().putLong(uuid.getMostSignificantBits()).putLong(uuid.getLeastSignificantBits());
                        uuids.set(row, bytes.array());
                    }
                }
                uuids.setValueCount(batch.getRowCount());
                int[] fileOfRow = files.partition(VectorSchemaRoot.of(uuids));
                for (int row = 0; row < fileOfRow.length; row++) {
                    out[row] = laneOfFile.get(fileOfRow[row]);
                }
            }
        });
    }
}
