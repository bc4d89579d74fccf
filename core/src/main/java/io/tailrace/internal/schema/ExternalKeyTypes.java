package io.tailrace.internal.schema;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.IntervalUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Which keys another system hashes. A type that it lacks is refused, since any hash for it would be a guess at how the
 * other side stores those values.
 */
public final class ExternalKeyTypes {
    private static final int MAX_DECIMAL_DIGITS = 38;

    private final String system;
    private final Predicate<ArrowType> hashes;
    private final Set<String> extensions;
    private final Map<Long, Field> dictionaryFields;

    private ExternalKeyTypes(
            String system, Predicate<ArrowType> hashes, Set<String> extensions, Map<Long, Field> dictionaryFields) {
        this.system = system;
        this.hashes = hashes;
        this.extensions = extensions;
        this.dictionaryFields = dictionaryFields;
    }

    /** Takes the key columns and the dictionaries of a {@link ResolvedSchema}. */
    public static void checkSpark(List<Field> keys, Map<Long, Field> dictionaryFields) {
        var types =
                new ExternalKeyTypes("Spark", ExternalKeyTypes::sparkHashes, Set.of("arrow.json"), dictionaryFields);
        keys.forEach(key -> types.check(key.getName(), key));
    }

    /** Takes the key columns and the dictionaries of a {@link ResolvedSchema}. */
    public static void checkIceberg(List<Field> keys, Map<Long, Field> dictionaryFields) {
        if (keys.size() != 1) {
            throw new IllegalArgumentException("An Iceberg bucket is of one column, not of " + keys.size() + ".");
        }
        new ExternalKeyTypes(
                        "Iceberg",
                        ExternalKeyTypes::icebergHashes,
                        Set.of("arrow.json", "arrow.uuid"),
                        dictionaryFields)
                .check(keys.get(0).getName(), keys.get(0));
    }

    private void check(String column, Field field) {
        String extension = field.getType() instanceof ArrowType.ExtensionType registered
                ? registered.extensionName()
                : field.getMetadata().get(ArrowType.ExtensionType.EXTENSION_METADATA_KEY_NAME);
        if (extension != null && !extensions.contains(extension)) {
            throw refusal(column, extension);
        }
        DictionaryEncoding encoding = field.getDictionary();
        Field values = encoding == null ? null : dictionaryFields.get(encoding.getId());
        ArrowType type = ResolvedSchema.storage(field.getType());
        if (values != null) {
            check(column, values);
        } else if (type instanceof ArrowType.RunEndEncoded) {
            check(column, field.getChildren().get(1));
        } else if (hashes.test(type)) {
            field.getChildren().forEach(child -> check(column, child));
        } else {
            throw refusal(column, type.toString());
        }
    }

    private IllegalArgumentException refusal(String column, String type) {
        return new IllegalArgumentException("Column '" + column + "' holds the type " + type + ", which " + system
                + " does not hash: cast it to the type that it has in " + system + ".");
    }

    private static boolean sparkHashes(ArrowType type) {
        return switch (type.getTypeID()) {
            case Null, Bool, Time, Struct, List, LargeList, ListView, LargeListView, FixedSizeList -> true;
            case FloatingPoint -> ((ArrowType.FloatingPoint) type).getPrecision() != FloatingPointPrecision.HALF;
            case Timestamp -> ((ArrowType.Timestamp) type).getUnit() != TimeUnit.NANOSECOND;
            // In another unit, Spark would hash a count of it when it came from Parquet, and microseconds otherwise.
            case Duration -> ((ArrowType.Duration) type).getUnit() == TimeUnit.MICROSECOND;
            case Interval -> ((ArrowType.Interval) type).getUnit() == IntervalUnit.YEAR_MONTH;
            default -> bothHash(type);
        };
    }

    private static boolean icebergHashes(ArrowType type) {
        return switch (type.getTypeID()) {
            case Timestamp -> true;
            case Time -> ((ArrowType.Time) type).getUnit() != TimeUnit.NANOSECOND;
            default -> bothHash(type);
        };
    }

    private static boolean bothHash(ArrowType type) {
        return switch (type.getTypeID()) {
            case Date, Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, FixedSizeBinary -> true;
            case Int -> ((ArrowType.Int) type).getIsSigned();
            case Decimal -> {
                ArrowType.Decimal decimal = (ArrowType.Decimal) type;
                yield decimal.getScale() >= 0
                        && decimal.getScale() <= decimal.getPrecision()
                        && decimal.getPrecision() <= MAX_DECIMAL_DIGITS;
            }
            default -> false;
        };
    }
}
