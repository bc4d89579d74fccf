package io.tailrace.internal.hash;

import static org.apache.arrow.memory.util.MemoryUtil.getLong;

import io.tailrace.internal.column.Bits;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.PhysicalType;
import java.util.Arrays;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.jspecify.annotations.Nullable;

/**
 * Spark's and Iceberg's hashes, for keys that {@code ExternalKeyTypes} has accepted. They are stored formats, specified
 * in {@code docs/format.md}. A column's type is looked at once, and gives a function of a row.
 */
public final class ExternalHasher {
    private static final int SPARK_SEED = 42;
    private static final int MAX_LONG_DIGITS = 18;
    private static final int MICROS = 6;
    private static final int NANOS = 9;
    private static final long MILLIS_PER_DAY = 86_400_000;

    private final int seed;
    private final ColumnHash[] keys;

    /** The hash of a row's value, given that of the values before it. A null leaves it as it was. */
    private interface ColumnHash {
        int of(int row, int seed);
    }

    private ExternalHasher(int seed, ColumnHash... keys) {
        this.seed = seed;
        this.keys = keys;
    }

    public static ExternalHasher spark(ColumnView[] keys) {
        return new ExternalHasher(SPARK_SEED, sparkColumns(keys));
    }

    public static ExternalHasher iceberg(ColumnView key) {
        return new ExternalHasher(0, decoded(key, ExternalHasher::icebergValue));
    }

    /** Writes the hash of each picked row, from the start of {@code out}. */
    public void hash(int @Nullable [] rows, int from, int count, int[] out) {
        Arrays.fill(out, 0, count, seed);
        for (ColumnHash key : keys) {
            for (int i = 0; i < count; i++) {
                out[i] = key.of(ColumnView.row(rows, from + i), out[i]);
            }
        }
    }

    /** Skips nulls, and looks through dictionaries and runs. */
    private static ColumnHash decoded(ColumnView column, Function<ColumnView, ColumnHash> plain) {
        if (column.type.meaning == PhysicalType.Meaning.ENCODED) {
            ColumnHash values = decoded(column.values(), plain);
            return (row, seed) -> column.isNull(row) ? seed : values.of(column.valueRow(row), seed);
        }
        ColumnHash value = plain.apply(column);
        return (row, seed) -> column.isNull(row) ? seed : value.of(row, seed);
    }

    private static ColumnHash[] sparkColumns(ColumnView[] columns) {
        return Arrays.stream(columns)
                .map(column -> decoded(column, ExternalHasher::sparkValue))
                .toArray(ColumnHash[]::new);
    }

    private static ColumnHash sparkValue(ColumnView column) {
        PhysicalType type = column.type;
        return switch (type.meaning) {
            case NONE -> (row, seed) -> seed;
            case BOOLEAN -> asInt(row -> Bits.get(column.first, row));
            case INTEGER ->
                switch (type.storage.getTypeID()) {
                    case Date -> asInt(days(column));
                    case Time -> asLong(inUnit(column, NANOS));
                    case Timestamp -> asLong(inUnit(column, MICROS));
                    default -> type.width == Long.BYTES ? asLong(column::integer) : asInt(column::integer);
                };
            case FLOAT ->
                type.width == Float.BYTES
                        ? asInt(row -> Float.floatToIntBits((float) column.floatAt(row)))
                        : asLong(row -> Double.doubleToLongBits(column.floatAt(row)));
            case WIDE_INTEGER ->
                ((ArrowType.Decimal) type.storage).getPrecision() <= MAX_LONG_DIGITS
                        ? asLong(row -> getLong(column.bytesAddress(row)))
                        : asBigInteger(column, Murmur3.SPARK);
            case BYTES -> asBytes(column, Murmur3.SPARK);
            case LIST -> sparkList(column);
            case STRUCT -> sparkStruct(column);
            default -> throw new IllegalStateException("Spark does not hash " + type.field);
        };
    }

    private static ColumnHash sparkList(ColumnView column) {
        ColumnHash element = sparkColumns(column.children)[0];
        return (row, seed) -> {
            int start = (int) column.listStart(row);
            int size = (int) column.listSize(row);
            int hash = seed;
            for (int i = 0; i < size; i++) {
                hash = element.of(start + i, hash);
            }
            return hash;
        };
    }

    private static ColumnHash sparkStruct(ColumnView column) {
        ColumnHash[] fields = sparkColumns(column.children);
        return (row, seed) -> {
            int hash = seed;
            for (ColumnHash field : fields) {
                hash = field.of(row, hash);
            }
            return hash;
        };
    }

    private static ColumnHash icebergValue(ColumnView column) {
        return switch (column.type.meaning) {
            case INTEGER ->
                switch (column.type.storage.getTypeID()) {
                    case Date -> asLong(days(column));
                    case Time, Timestamp -> asLong(inUnit(column, MICROS));
                    default -> asLong(column::integer);
                };
            case WIDE_INTEGER -> asBigInteger(column, Murmur3.STANDARD);
            case BYTES -> asBytes(column, Murmur3.STANDARD);
            default -> throw new IllegalStateException("Iceberg does not hash " + column.type.field);
        };
    }

    private static ColumnHash asInt(IntToLongFunction value) {
        return (row, seed) -> Murmur3.ofInt((int) value.applyAsLong(row), seed);
    }

    private static ColumnHash asLong(IntToLongFunction value) {
        return (row, seed) -> Murmur3.ofLong(value.applyAsLong(row), seed);
    }

    private static ColumnHash asBytes(ColumnView column, Murmur3 form) {
        return (row, seed) -> form.ofBytes(column.bytesAddress(row), column.bytesLength(row), seed);
    }

    private static ColumnHash asBigInteger(ColumnView column, Murmur3 form) {
        return (row, seed) -> form.ofBigInteger(column.bytesAddress(row), column.type.width, seed);
    }

    private static IntToLongFunction days(ColumnView column) {
        if (column.type.width == Integer.BYTES) {
            return column::integer;
        }
        return row -> {
            long days = Math.floorDiv(column.integer(row), MILLIS_PER_DAY);
            if (days != (int) days) {
                throw outOfRange(column, row);
            }
            return days;
        };
    }

    /** A time, rounded down to the unit that has these digits after the second. */
    private static IntToLongFunction inUnit(ColumnView column, int digits) {
        int missing = digits - column.type.scale();
        long factor = (long) Math.pow(10, Math.abs(missing));
        if (missing < 0) {
            return row -> Math.floorDiv(column.integer(row), factor);
        }
        return row -> {
            long value = column.integer(row);
            if (Math.multiplyHigh(value, factor) != (value * factor) >> 63) {
                throw outOfRange(column, row);
            }
            return value * factor;
        };
    }

    private static IllegalArgumentException outOfRange(ColumnView column, int row) {
        return column.type.invalid("holds " + column.integer(row) + " as a " + column.type.storage
                + ", which is outside the range that Spark and Iceberg store");
    }
}
