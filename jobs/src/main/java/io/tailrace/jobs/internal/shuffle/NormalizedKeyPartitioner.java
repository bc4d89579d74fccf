package io.tailrace.jobs.internal.shuffle;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import io.tailrace.Partitioner;
import io.tailrace.data.Batch;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.spec.PartitionFunction;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.DictionaryUtility;

/**
 * Normalizes keys before it hashes them, so that equal values get the same partition in every input format. Arrow's
 * UUIDs are hashed as text, which is what DuckDB and CSV have, and Parquet's durations as lengths of time, not as counts
 * of their unit. The rows themselves are not changed. Thread-safe.
 */
final class NormalizedKeyPartitioner implements PartitionFunction {
    private static final ArrowType UUID_STORAGE = new ArrowType.FixedSizeBinary(16);

    private final List<Key> keys;
    private final List<Integer> laneOfFile;
    private final Partitioner files;
    private final BufferAllocator allocator;

    /**
     * @param column the position of the key's vector in a batch
     * @param logicalField its field as in an IPC message, with the type that its values stand for
     */
    record Key(int column, Field logicalField) {
        boolean isNormalized(Schema physical) {
            ArrowType type = physical.getFields().get(column).getType();
            return !containsUuids(logicalField) && logicalField.getType().getTypeID() == type.getTypeID();
        }
    }

    NormalizedKeyPartitioner(List<Key> keys, List<Integer> laneOfFile, BufferAllocator allocator) {
        this.keys = keys;
        this.laneOfFile = laneOfFile;
        this.files = Partitioner.hash(
                IntStream.range(0, keys.size()).mapToObj(String::valueOf).toList(), laneOfFile.size());
        this.allocator = allocator;
    }

    @Override
    public void partition(VectorSchemaRoot batch, DictionaryProvider dictionaries, int partitions, int[] out) {
        Map<Long, Dictionary> own = new HashMap<>();
        List<Field> fields = new ArrayList<>();
        for (Key key : keys) {
            fields.add(DictionaryUtility.toMemoryFormat(
                    normalize(String.valueOf(fields.size()), key.logicalField()), allocator, own));
        }
        try (Batch values = Batch.of(
                VectorSchemaRoot.create(new Schema(fields), allocator),
                new DictionaryProvider.MapDictionaryProvider(own.values().toArray(Dictionary[]::new)))) {
            KeyLoader loader = new KeyLoader(dictionaries, own);
            for (int i = 0; i < keys.size(); i++) {
                loader.fill(
                        keys.get(i).logicalField(),
                        batch.getVector(keys.get(i).column()),
                        values.root().getVector(i));
            }
            values.root().setRowCount(batch.getRowCount());
            int[] fileOfRow = files.partition(values.root(), values.dictionaries());
            for (int row = 0; row < fileOfRow.length; row++) {
                out[row] = laneOfFile.get(fileOfRow[row]);
            }
        }
    }

    private static boolean isUuid(Field field) {
        return field.getType() instanceof ArrowType.ExtensionType extension
                ? extension.extensionName().equals("arrow.uuid")
                : field.getType().equals(UUID_STORAGE)
                        && "arrow.uuid"
                                .equals(field.getMetadata().get(ArrowType.ExtensionType.EXTENSION_METADATA_KEY_NAME));
    }

    private static boolean containsUuids(Field field) {
        return isUuid(field) || field.getChildren().stream().anyMatch(NormalizedKeyPartitioner::containsUuids);
    }

    private static Field normalize(String name, Field field) {
        ArrowType storage = DuckDbTypeSupport.storageType(field);
        return new Field(
                name,
                new FieldType(
                        field.isNullable(), isUuid(field) ? ArrowType.Utf8.INSTANCE : storage, field.getDictionary()),
                field.getChildren().stream()
                        .map(child -> normalize(child.getName(), child))
                        .toList());
    }

    /** Fills one batch's normalized vectors, which share every buffer but those of UUIDs. */
    private record KeyLoader(DictionaryProvider given, Map<Long, Dictionary> own) {
        void fill(Field field, FieldVector from, FieldVector to) {
            if (field.getDictionary() == null) {
                fillValues(field, from, to);
                return;
            }
            long id = field.getDictionary().getId();
            share(from, to);
            fillValues(
                    field,
                    given.lookup(id).getVector(),
                    requireNonNull(own.get(id)).getVector());
        }

        private void fillValues(Field field, FieldVector values, FieldVector to) {
            FieldVector from =
                    values instanceof ExtensionTypeVector<?> wrapper ? wrapper.getUnderlyingVector() : values;
            if (isUuid(field)) {
                formatUuids((FixedSizeBinaryVector) from, (VarCharVector) to);
                return;
            }
            share(from, to);
            for (int child = 0; child < field.getChildren().size(); child++) {
                fill(
                        field.getChildren().get(child),
                        from.getChildrenFromFields().get(child),
                        to.getChildrenFromFields().get(child));
            }
        }

        private static void share(FieldVector from, FieldVector to) {
            to.loadFieldBuffers(new ArrowFieldNode(from.getValueCount(), from.getNullCount()), from.getFieldBuffers());
        }

        private static void formatUuids(FixedSizeBinaryVector uuids, VarCharVector texts) {
            texts.allocateNew();
            for (int row = 0; row < uuids.getValueCount(); row++) {
                if (!uuids.isNull(row)) {
                    ByteBuffer bytes = ByteBuffer.wrap(uuids.get(row));
                    texts.setSafe(
                            row,
                            new UUID(bytes.getLong(), bytes.getLong())
                                    .toString()
                                    .getBytes(US_ASCII));
                }
            }
            texts.setValueCount(uuids.getValueCount());
        }
    }
}
