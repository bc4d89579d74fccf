package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DeclaredSchema;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.ColumnNames;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.Type;
import org.jspecify.annotations.Nullable;

/**
 * Works out the Arrow type of a Parquet column from its annotations, and from the schema that Arrow's writers store in the
 * metadata for what Parquet cannot describe.
 */
public final class ParquetArrowSchema {
    /** The key of that schema. */
    public static final String KEY = "ARROW:schema";

    private static final ArrowType.Int INT32 = new ArrowType.Int(Integer.SIZE, true);

    private ParquetArrowSchema() {}

    /** The stored schema. If it is missing or damaged, the result has no fields, and Parquet's own types stand. */
    static Schema decode(@Nullable String encoded) {
        try {
            if (encoded != null) {
                // Arrow's own reader would allocate whatever length the message's prefix gives.
                ByteBuffer bytes = ByteBuffer.wrap(Base64.getDecoder().decode(encoded));
                Message message = Message.getRootAsMessage(bytes.position(bytes.getInt(0) == -1 ? 8 : 4));
                return MessageSerializer.deserializeSchema(message);
            }
        } catch (RuntimeException | StackOverflowError damaged) {
            // The file is read as one that has no such schema.
        }
        return new Schema(List.of());
    }

    /** The fields that have no children, depth first. */
    static List<Field> leaves(List<Field> fields) {
        return fields.stream()
                .flatMap(field ->
                        (field.getChildren().isEmpty() ? List.of(field) : leaves(field.getChildren())).stream())
                .toList();
    }

    /**
     * A column as one file declares it.
     *
     * @param read the field in which DuckDB yields it
     * @param stored its field in the stored schema
     */
    static Field declare(Field read, DuckDbType type, ParquetNode node, @Nullable Field stored) {
        List<ParquetNode> nodes = node.childrenAs(type);
        int count = type.children().size();
        boolean isStruct =
                read.getType() instanceof ArrowType.Struct && !type.labels().isEmpty();
        if (nodes.size() != count || (!isStruct && read.getChildren().size() != count)) {
            return read;
        }
        Field origin = stored != null && stored.getChildren().size() == count ? stored : null;
        List<Field> children = new ArrayList<>(read.getChildren());
        for (int i = 0; i < count; i++) {
            Field child = origin == null ? null : origin.getChildren().get(i);
            int place = isStruct ? placeOf(type.labels().get(i), read, i) : i;
            children.set(place, declare(children.get(place), type.children().get(i), nodes.get(i), child));
        }
        Map<String, String> metadata = new LinkedHashMap<>(origin == null ? Map.of() : origin.getMetadata());
        metadata.remove(DeclaredSchema.FIELD_ID);
        if (node.element().isSetField_id()) {
            metadata.put(DeclaredSchema.FIELD_ID, String.valueOf(node.element().getField_id()));
        }
        ArrowType declared = annotated(read.getType(), node);
        return new Field(
                read.getName(),
                new FieldType(
                        read.isNullable(),
                        origin == null ? declared : refined(declared, DuckDbTypeSupport.storageType(origin)),
                        origin == null ? null : origin.getDictionary(),
                        metadata),
                children);
    }

    /** Where a file's field is in a struct that may have other files' fields too. */
    private static int placeOf(String label, Field struct, int index) {
        String quoted = ColumnNames.fold(label.startsWith("\"") ? label : SqlText.identifier(label));
        return IntStream.range(0, struct.getChildren().size())
                .filter(i -> ColumnNames.fold(
                                SqlText.identifier(struct.getChildren().get(i).getName()))
                        .equals(quoted))
                .findFirst()
                .orElse(index);
    }

    /** Undoes the widening with which DuckDB reads a leaf. */
    private static ArrowType annotated(ArrowType read, ParquetNode node) {
        ConvertedType converted = node.element().getConverted_type();
        boolean millis = converted == ConvertedType.TIMESTAMP_MILLIS
                || converted == ConvertedType.TIME_MILLIS
                || node.isAnnotated(type ->
                        (type.isSetTIMESTAMP() && type.getTIMESTAMP().getUnit().isSetMILLIS())
                                || (type.isSetTIME() && type.getTIME().getUnit().isSetMILLIS()));
        if (millis && read instanceof ArrowType.Timestamp timestamp) {
            return new ArrowType.Timestamp(TimeUnit.MILLISECOND, timestamp.getTimezone());
        }
        if (millis && read instanceof ArrowType.Time) {
            return new ArrowType.Time(TimeUnit.MILLISECOND, Integer.SIZE);
        }
        if (read instanceof ArrowType.FloatingPoint && node.isAnnotated(LogicalType::isSetFLOAT16)) {
            return new ArrowType.FloatingPoint(FloatingPointPrecision.HALF);
        }
        boolean fixed = node.element().getType() == Type.FIXED_LEN_BYTE_ARRAY
                && (read instanceof ArrowType.Binary || node.isAnnotated(LogicalType::isSetUUID));
        return fixed ? new ArrowType.FixedSizeBinary(node.element().getType_length()) : read;
    }

    /** The stored type where it describes the same values, and otherwise Parquet's. */
    private static ArrowType refined(ArrowType parquet, ArrowType stored) {
        if (parquet instanceof ArrowType.Timestamp instant
                && instant.getTimezone() != null
                && stored instanceof ArrowType.Timestamp zoned
                && zoned.getTimezone() != null) {
            return new ArrowType.Timestamp(instant.getUnit(), zoned.getTimezone());
        }
        boolean fits = switch (stored.getTypeID()) {
            case Duration -> parquet.equals(new ArrowType.Int(Long.SIZE, true));
            case LargeUtf8, Utf8View -> parquet instanceof ArrowType.Utf8;
            case LargeBinary, BinaryView -> parquet instanceof ArrowType.Binary;
            case LargeList, FixedSizeList, ListView, LargeListView -> parquet instanceof ArrowType.List;
            case Map -> parquet instanceof ArrowType.Map;
            case Decimal ->
                parquet instanceof ArrowType.Decimal decimal
                        && decimal.getPrecision() == ((ArrowType.Decimal) stored).getPrecision()
                        && decimal.getScale() == ((ArrowType.Decimal) stored).getScale();
            default -> false;
        };
        return fits ? stored : parquet;
    }

    /** What two files' declarations of a column have in common. Refuses durations that differ. */
    static Field merge(String column, Field read, Field one, Field other) {
        boolean same = one.getType().equals(other.getType());
        if (!same && (one.getType() instanceof ArrowType.Duration || other.getType() instanceof ArrowType.Duration)) {
            throw JobException.refused("Column '" + column + "' is " + one.getType() + " and " + other.getType()
                    + " in different input files, whose numbers would be mixed up: convert them to one type.");
        }
        ArrowType labelled = label(read, one).getType();
        ArrowType common = labelled.equals(label(read, other).getType()) ? labelled : read.getType();
        Map<String, String> metadata = new LinkedHashMap<>(one.getMetadata());
        metadata.entrySet().retainAll(other.getMetadata().entrySet());
        String parameters = ArrowType.ExtensionType.EXTENSION_METADATA_KEY_METADATA;
        if (!same
                || !Objects.equals(
                        one.getMetadata().get(parameters), other.getMetadata().get(parameters))) {
            dropExtension(metadata);
        }
        List<Field> children = IntStream.range(0, read.getChildren().size())
                .mapToObj(i -> merge(
                        column,
                        read.getChildren().get(i),
                        one.getChildren().get(i),
                        other.getChildren().get(i)))
                .toList();
        DictionaryEncoding dictionary = merge(one.getDictionary(), other.getDictionary());
        return new Field(
                read.getName(),
                new FieldType(read.isNullable(), same ? one.getType() : common, dictionary, metadata),
                children);
    }

    private static @Nullable DictionaryEncoding merge(
            @Nullable DictionaryEncoding one, @Nullable DictionaryEncoding other) {
        if (one == null || other == null) {
            return null;
        }
        ArrowType.Int index = one.getIndexType().equals(other.getIndexType()) ? one.getIndexType() : INT32;
        return new DictionaryEncoding(one.getId(), one.isOrdered() && other.isOrdered(), index);
    }

    /** Removes the field metadata that makes a type an extension type. */
    public static void dropExtension(Map<String, String> metadata) {
        metadata.remove(ArrowType.ExtensionType.EXTENSION_METADATA_KEY_NAME);
        metadata.remove(ArrowType.ExtensionType.EXTENSION_METADATA_KEY_METADATA);
    }

    /** The field that DuckDB yields, with the declared durations and time zones. The values' bytes are the same. */
    static Field label(Field read, Field declared) {
        boolean labels =
                declared.getType() instanceof ArrowType.Duration || declared.getType() instanceof ArrowType.Timestamp;
        List<Field> children = IntStream.range(0, read.getChildren().size())
                .mapToObj(i ->
                        label(read.getChildren().get(i), declared.getChildren().get(i)))
                .toList();
        ArrowType type = labels ? refined(read.getType(), declared.getType()) : read.getType();
        return new Field(read.getName(), new FieldType(read.isNullable(), type, read.getDictionary()), children);
    }
}
