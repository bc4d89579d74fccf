package io.tailrace.jobs.internal.output.partition;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.error.JobErrors;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.UUID;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** A partition value as text. Two values have the same text exactly when they sort as equal. */
final class PartitionValues {
    private static final long MILLIS_PER_DAY = 86_400_000;

    private PartitionValues() {}

    static boolean supports(Field field) {
        ArrowType type = DuckDbTypeSupport.storageType(field);
        return switch (type.getTypeID()) {
            case Null, Bool, Int, FloatingPoint, Decimal, Date, Time, Timestamp, Utf8, LargeUtf8, Utf8View -> true;
            case FixedSizeBinary -> isUuid(field);
            default -> false;
        };
    }

    private static boolean isUuid(Field field) {
        return "arrow.uuid"
                .equals(
                        field.getType() instanceof ArrowType.ExtensionType extension
                                ? extension.extensionName()
                                : field.getMetadata().get(ArrowType.ExtensionType.EXTENSION_METADATA_KEY_NAME));
    }

    static @Nullable String text(Field column, FieldVector vector, DictionaryProvider dictionaries, int row) {
        if (vector.isNull(row)) {
            return null;
        }
        DictionaryEncoding dictionary = vector.getField().getDictionary();
        if (dictionary != null) {
            int index = (int) ((BaseIntVector) vector).getValueAsLong(row);
            return text(column, dictionaries.lookup(dictionary.getId()).getVector(), dictionaries, index);
        }
        try {
            return text(vector instanceof ExtensionTypeVector<?> wrapper ? wrapper.getUnderlyingVector() : vector, row);
        } catch (CharacterCodingException | DateTimeException e) {
            throw JobException.refused(
                    "A column of --partition-by, of type " + column.getType() + ", holds a value that is not valid ("
                            + JobErrors.reason(e) + ").",
                    e);
        }
    }

    private static String text(FieldVector vector, int row) throws CharacterCodingException {
        ArrowType type = vector.getField().getType();
        return switch (type.getTypeID()) {
            case Utf8, LargeUtf8, Utf8View ->
                UTF_8.newDecoder()
                        .decode(ByteBuffer.wrap(((VariableWidthFieldVector) vector).get(row)))
                        .toString();
            case Bool -> vector.getObject(row).toString();
            case Int -> {
                long value = ((BaseIntVector) vector).getValueAsLong(row);
                yield ((ArrowType.Int) type).getIsSigned() ? Long.toString(value) : Long.toUnsignedString(value);
            }
            case FloatingPoint -> {
                // Adding zero turns -0.0 into 0.0, which it sorts with.
                double value = ((FloatingPointVector) vector).getValueAsDouble(row) + 0.0;
                yield ((ArrowType.FloatingPoint) type).getPrecision() == FloatingPointPrecision.DOUBLE
                        ? Double.toString(value)
                        : Float.toString((float) value);
            }
            case Decimal -> ((BigDecimal) vector.getObject(row)).toPlainString();
            case Date -> {
                long count = count(vector, row);
                boolean days = vector instanceof DateDayVector;
                yield days && Math.abs(count) == Integer.MAX_VALUE
                        ? infinity(count)
                        : date(LocalDate.ofEpochDay(days ? count : Math.floorDiv(count, MILLIS_PER_DAY)));
            }
            case Time -> {
                long perSecond = perSecond(((ArrowType.Time) type).getUnit());
                long nanos = count(vector, row) * (1_000_000_000 / perSecond);
                yield nanos == MILLIS_PER_DAY * 1_000_000 ? "24:00:00" : time(LocalTime.ofNanoOfDay(nanos));
            }
            case Timestamp -> timestamp(count(vector, row), (ArrowType.Timestamp) type);
            case FixedSizeBinary -> {
                ByteBuffer bytes = ByteBuffer.wrap(((FixedSizeBinaryVector) vector).get(row));
                yield new UUID(bytes.getLong(), bytes.getLong()).toString();
            }
            default -> throw new IllegalArgumentException("A value of type " + type + " cannot name a folder.");
        };
    }

    private static String timestamp(long count, ArrowType.Timestamp type) {
        if (count == Long.MAX_VALUE || count == -Long.MAX_VALUE) {
            return infinity(count);
        }
        long perSecond = perSecond(type.getUnit());
        LocalDateTime at = LocalDateTime.ofEpochSecond(
                Math.floorDiv(count, perSecond),
                (int) (Math.floorMod(count, perSecond) * (1_000_000_000 / perSecond)),
                ZoneOffset.UTC);
        return date(at.toLocalDate()) + " " + time(at.toLocalTime()) + (type.getTimezone() == null ? "" : "+00");
    }

    /** DuckDB keeps infinite dates and timestamps as the largest counts. */
    private static String infinity(long count) {
        return count > 0 ? "infinity" : "-infinity";
    }

    private static String date(LocalDate date) {
        return date.toString().replace("+", "");
    }

    private static String time(LocalTime time) {
        return DateTimeFormatter.ISO_LOCAL_TIME.format(time);
    }

    private static long count(FieldVector vector, int row) {
        return ((BaseFixedWidthVector) vector).getTypeWidth() == Integer.BYTES
                ? vector.getDataBuffer().getInt((long) row * Integer.BYTES)
                : vector.getDataBuffer().getLong((long) row * Long.BYTES);
    }

    private static long perSecond(org.apache.arrow.vector.types.TimeUnit unit) {
        return switch (unit) {
            case SECOND -> 1;
            case MILLISECOND -> 1_000;
            case MICROSECOND -> 1_000_000;
            case NANOSECOND -> 1_000_000_000;
        };
    }
}
