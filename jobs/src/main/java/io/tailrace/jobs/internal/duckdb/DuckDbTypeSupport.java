package io.tailrace.jobs.internal.duckdb;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import java.time.Duration;
import java.util.List;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.IntervalUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Which Arrow types DuckDB can read, and write to its files, without loss. */
public final class DuckDbTypeSupport {
    private static final int MAX_DIGITS = 38;

    private DuckDbTypeSupport() {}

    /** Refuses the first column that DuckDB cannot read without loss. */
    public static void checkReadable(Schema schema) {
        schema.getFields().forEach(column -> check(column, column, null, "read by SQL: convert it first"));
    }

    /** Refuses the first column that cannot be written in the format without loss. */
    public static void checkWritable(Schema schema, Format format) {
        schema.getFields()
                .forEach(column -> check(column, column, format, "kept in " + format + ": give --format arrow"));
    }

    /** The field's type, or the type in which an extension type is stored. */
    public static ArrowType storageType(Field field) {
        return field.getType() instanceof ArrowType.ExtensionType extension ? extension.storageType() : field.getType();
    }

    public static boolean isText(Field field) {
        ArrowType type = storageType(field);
        return type instanceof ArrowType.Utf8
                || type instanceof ArrowType.LargeUtf8
                || type instanceof ArrowType.Utf8View;
    }

    private static void check(Field column, Field field, @Nullable Format format, String action) {
        ArrowType type = storageType(field);
        List<String> children = field.getChildren().stream().map(Field::getName).toList();
        boolean namesClash = type instanceof ArrowType.Struct
                && (children.isEmpty() || !SqlText.distinctNames(children).equals(children));
        if (field.getDictionary() != null && !children.isEmpty()) {
            throw JobException.refused("Column '" + column.getName()
                    + "' holds a dictionary of nested values, which cannot be " + action + ".");
        }
        if (namesClash || !isLossless(type, format)) {
            throw JobException.refused("Column '" + column.getName() + "' holds "
                    + (namesClash ? "a struct with the fields " + children : "the type " + type) + ", which cannot be "
                    + action + ".");
        }
        field.getChildren().forEach(child -> check(column, child, format, action));
    }

    private static boolean isLossless(ArrowType type, @Nullable Format format) {
        return switch (type.getTypeID()) {
            case Decimal ->
                ((ArrowType.Decimal) type).getBitWidth() == 128
                        && ((ArrowType.Decimal) type).getScale() >= 0
                        && ((ArrowType.Decimal) type).getScale()
                                <= Math.min(MAX_DIGITS, ((ArrowType.Decimal) type).getPrecision());
            case FloatingPoint -> ((ArrowType.FloatingPoint) type).getPrecision() != FloatingPointPrecision.HALF;
            // DuckDB's intervals are in microseconds, and Parquet's in milliseconds with no sign.
            case Duration -> ((ArrowType.Duration) type).getUnit() != TimeUnit.NANOSECOND;
            case Interval ->
                format != Format.PARQUET && ((ArrowType.Interval) type).getUnit() != IntervalUnit.MONTH_DAY_NANO;
            case Union -> false;
            default -> true;
        };
    }
}
