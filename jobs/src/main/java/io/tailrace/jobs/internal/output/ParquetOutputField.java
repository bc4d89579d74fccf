package io.tailrace.jobs.internal.output;

import io.tailrace.jobs.internal.duckdb.DeclaredSchema;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.input.parquet.ParquetArrowSchema;
import io.tailrace.jobs.internal.input.parquet.ParquetNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.MilliSeconds;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.TimeType;
import org.apache.parquet.format.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * How a column, or a field within one, is written to Parquet so that it reads back as the same type. DuckDB cannot write
 * every Parquet type. Such a value is converted to one with the same physical form, and annotated afterwards.
 *
 * @param field the Arrow field that describes what is written
 * @param castType the type to which DuckDB's value is cast first
 * @param conversion turns an expression of that type into the one to write
 * @param annotation corrects the element that DuckDB gives it in the schema
 * @param exact whether it and its children keep their types
 */
record ParquetOutputField(
        Field field,
        DuckDbType castType,
        UnaryOperator<String> conversion,
        @Nullable Consumer<SchemaElement> annotation,
        boolean exact,
        List<ParquetOutputField> children) {

    private static final int UUID_BYTES = 16;

    /**
     * The result has no dictionary: pyarrow cannot read a nested one from several row groups, and a column's is up to the caller.
     *
     * @param type the type in which DuckDB has the value
     * @param fromParquet whether the field describes a Parquet input
     */
    static ParquetOutputField of(Field declared, DuckDbType type, boolean fromParquet) {
        if (declared.getType() instanceof ArrowType.RunEndEncoded) {
            Field values = declared.getChildren().get(1);
            Field decoded = new Field(declared.getName(), values.getFieldType(), values.getChildren());
            return of(decoded, type, fromParquet).inexact();
        }
        if (type.children().isEmpty()
                || type.children().size() != declared.getChildren().size()) {
            return scalar(declared, type);
        }
        List<ParquetOutputField> children = new ArrayList<>();
        for (Field child : declared.getChildren()) {
            ParquetOutputField written = of(child, type.children().get(children.size()), fromParquet);
            children.add(child.getDictionary() == null ? written : written.inexact());
        }
        ArrowType original = DuckDbTypeSupport.storageType(declared);
        // Parquet has no fixed-size lists. Arrow cannot read a null one back, so only an input's own claim is repeated.
        ArrowType written =
                original instanceof ArrowType.FixedSizeList && !fromParquet ? ArrowType.List.INSTANCE : original;
        DuckDbType cast = new DuckDbType(
                type.isList() ? "[]" : type.name(),
                type.labels(),
                children.stream().map(ParquetOutputField::castType).toList());
        boolean exact = written.equals(original) && children.stream().allMatch(ParquetOutputField::exact);
        List<Field> fields = children.stream().map(ParquetOutputField::field).toList();
        if (written instanceof ArrowType.Map) {
            Field entries = fields.get(0);
            List<Field> pair = entries.getChildren();
            fields = List.of(required(
                    entries, List.of(required(pair.get(0), pair.get(0).getChildren()), pair.get(1))));
        }
        return new ParquetOutputField(
                field(declared, written, exact, fields),
                cast,
                value -> cast.mapChildren(
                        value, (i, child) -> children.get(i).conversion.apply(child)),
                null,
                exact,
                children);
    }

    private static ParquetOutputField scalar(Field declared, DuckDbType type) {
        ArrowType original = DuckDbTypeSupport.storageType(declared);
        ArrowType written = original;
        DuckDbType cast = type;
        UnaryOperator<String> conversion = UnaryOperator.identity();
        Consumer<SchemaElement> annotation = null;
        if (type.name().equals("HUGEINT") || type.name().equals("UHUGEINT")) {
            // DuckDB would round these to doubles. The cast fails for a value of 39 digits.
            cast = DuckDbType.scalar("DECIMAL(38,0)");
        } else if (original instanceof ArrowType.Duration duration
                && type.name().equals("INTERVAL")) {
            conversion = value -> count(value, duration.getUnit());
        } else if (original instanceof ArrowType.Timestamp timestamp) {
            if (timestamp.getUnit() == TimeUnit.SECOND) {
                written = new ArrowType.Timestamp(TimeUnit.MICROSECOND, timestamp.getTimezone());
            } else if (timestamp.getUnit() == TimeUnit.MILLISECOND
                    && !type.name().equals("TIMESTAMP_MS")) {
                conversion = value -> count(value, TimeUnit.MILLISECOND);
                annotation = element -> element.setConverted_type(ConvertedType.TIMESTAMP_MILLIS)
                        .setLogicalType(
                                LogicalType.TIMESTAMP(new TimestampType(timestamp.getTimezone() != null, millis())));
            }
        } else if (original instanceof ArrowType.Time time) {
            if (time.getUnit() == TimeUnit.SECOND) {
                written = new ArrowType.Time(TimeUnit.MICROSECOND, Long.SIZE);
            } else if (time.getUnit() == TimeUnit.MILLISECOND) {
                conversion = value -> "CAST(" + count(value, TimeUnit.MILLISECOND) + " AS INTEGER)";
                annotation = element -> element.setConverted_type(ConvertedType.TIME_MILLIS)
                        .setLogicalType(
                                LogicalType.TIME(new TimeType(!type.name().equals("TIME"), millis())));
            }
        } else if (original instanceof ArrowType.FixedSizeBinary fixed
                && type.name().equals("BLOB")) {
            if (fixed.getByteWidth() == UUID_BYTES) {
                cast = DuckDbType.scalar("UUID");
                annotation = SchemaElement::unsetLogicalType;
            } else {
                written = ArrowType.Binary.INSTANCE;
            }
        } else if (original instanceof ArrowType.Date) {
            written = new ArrowType.Date(DateUnit.DAY);
        } else if (original.equals(new ArrowType.FloatingPoint(FloatingPointPrecision.HALF))) {
            written = new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
        }
        boolean exact = written.equals(original);
        if (type.name().equals("UUID")) {
            written = new ArrowType.FixedSizeBinary(UUID_BYTES);
        }
        return new ParquetOutputField(
                field(declared, written, exact, declared.getChildren()),
                cast,
                conversion,
                annotation,
                exact,
                List.of());
    }

    /** The value as a number of that unit, which it is a multiple of since the input had it so. */
    private static String count(String value, TimeUnit unit) {
        return switch (unit) {
            case SECOND -> "epoch_us(" + value + ") // 1000000";
            case MILLISECOND -> "epoch_us(" + value + ") // 1000";
            case MICROSECOND -> "epoch_us(" + value + ")";
            case NANOSECOND -> "epoch_ns(" + value + ")";
        };
    }

    private static org.apache.parquet.format.TimeUnit millis() {
        return org.apache.parquet.format.TimeUnit.MILLIS(new MilliSeconds());
    }

    private static Field field(Field declared, ArrowType type, boolean exact, List<Field> children) {
        Map<String, String> metadata = new LinkedHashMap<>(declared.getMetadata());
        if (!exact) {
            ParquetArrowSchema.dropExtension(metadata);
        }
        return new Field(declared.getName(), new FieldType(true, type, null, metadata), children);
    }

    private static Field required(Field field, List<Field> children) {
        return new Field(field.getName(), new FieldType(false, field.getType(), null, field.getMetadata()), children);
    }

    ParquetOutputField inexact() {
        return new ParquetOutputField(field, castType, conversion, annotation, false, children);
    }

    /** Whether Parquet's own schema would lose something of this field. */
    boolean needsArrowSchema() {
        boolean describable = switch (field.getType().getTypeID()) {
            case Duration, LargeUtf8, LargeBinary, Utf8View, BinaryView -> false;
            case LargeList, FixedSizeList, ListView, LargeListView -> false;
            case Timestamp ->
                Objects.requireNonNullElse(((ArrowType.Timestamp) field.getType()).getTimezone(), "UTC")
                        .equals("UTC");
            case Decimal -> ((ArrowType.Decimal) field.getType()).getBitWidth() == 128;
            case Map -> !((ArrowType.Map) field.getType()).getKeysSorted();
            default -> true;
        };
        return !describable
                || !field.getMetadata().keySet().stream().allMatch(DeclaredSchema.FIELD_ID::equals)
                || children.stream().anyMatch(ParquetOutputField::needsArrowSchema);
    }

    boolean needsAnnotation() {
        return annotation != null || id() != null || children.stream().anyMatch(ParquetOutputField::needsAnnotation);
    }

    /** Gives the node, and those beneath it, their field ids and types. */
    void annotate(ParquetNode node) {
        Integer id = id();
        if (id != null) {
            node.element().setField_id(id);
        }
        if (annotation != null) {
            annotation.accept(node.element());
        }
        List<ParquetNode> nodes = node.childrenAs(castType);
        for (int i = 0; i < children.size(); i++) {
            children.get(i).annotate(nodes.get(i));
        }
    }

    private @Nullable Integer id() {
        String id = field.getMetadata().get(DeclaredSchema.FIELD_ID);
        try {
            return id == null ? null : Integer.valueOf(id);
        } catch (NumberFormatException notAnId) {
            return null;
        }
    }
}
