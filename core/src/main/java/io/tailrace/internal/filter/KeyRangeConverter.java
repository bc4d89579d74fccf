package io.tailrace.internal.filter;

import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.hash.ValueHasher;
import java.math.BigDecimal;
import java.math.RoundingMode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.jspecify.annotations.Nullable;

/**
 * Converts between one column's {@linkplain SortPrefixes sort prefixes} and numbers that mean the same for every type
 * of its family: the value itself for exact numbers, and seconds for times. Prefixes saturate, so the extreme ones are
 * read as no bound at all.
 */
final class KeyRangeConverter {
    private static final BigDecimal LEAST = BigDecimal.valueOf(Long.MIN_VALUE);
    private static final BigDecimal GREATEST = BigDecimal.valueOf(Long.MAX_VALUE);
    private static final int MAX_DECIMAL_SCALE = 100;

    final long family;

    /** Null where the type has no bounds. */
    private final @Nullable BigDecimal unit;

    private final BigDecimal shift;

    KeyRangeConverter(ColumnView column) {
        PhysicalType type = plain(column).type;
        family = family(column) | 1;
        unit = unit(type);
        shift = type.unsigned && type.width == Long.BYTES ? LEAST.negate() : BigDecimal.ZERO;
    }

    boolean hasBounds() {
        return unit != null;
    }

    /** The range of a column's values, from their least and greatest prefixes. */
    KeyRange range(long least, long greatest, boolean hasNull) {
        BigDecimal top = KeyRange.INFINITY;
        if (unit == null) {
            return new KeyRange(family, top.negate(), top, hasNull);
        }
        if (least > greatest) {
            return new KeyRange(family, top, top.negate(), hasNull);
        }
        return new KeyRange(
                family,
                least == Long.MIN_VALUE
                        ? top.negate()
                        : shift.add(BigDecimal.valueOf(least)).multiply(unit),
                greatest == Long.MAX_VALUE
                        ? top
                        : shift.add(BigDecimal.valueOf(greatest)).multiply(unit),
                hasNull);
    }

    /** The prefix of a bound, rounded towards the values that it admits. */
    long prefix(BigDecimal bound, RoundingMode inwards) {
        BigDecimal units = bound.divide(unit == null ? BigDecimal.ONE : unit, 0, inwards);
        return units.subtract(shift).max(LEAST).min(GREATEST).longValueExact();
    }

    private static ColumnView plain(ColumnView column) {
        return column.type.meaning == PhysicalType.Meaning.ENCODED ? plain(column.values()) : column;
    }

    private static long family(ColumnView encoded) {
        ColumnView column = plain(encoded);
        ArrowType type = column.type.storage;
        String name = switch (type.getTypeID()) {
            case Int, Decimal -> "exact";
            case Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, FixedSizeBinary -> "bytes";
            case List, LargeList, ListView, LargeListView, FixedSizeList -> "list";
            case Date -> "local";
            // Which instant a local time stands for is for the engine to say.
            case Timestamp -> isLocal((ArrowType.Timestamp) type) ? "local" : "instant";
            default -> type.getTypeID().name();
        };
        long family = ValueHasher.fold(ValueHasher.SEED, name.hashCode());
        for (ColumnView child : column.children) {
            family = ValueHasher.fold(family, family(child));
        }
        return family;
    }

    private static boolean isLocal(ArrowType.Timestamp type) {
        return type.getTimezone() == null || type.getTimezone().isEmpty();
    }

    private static @Nullable BigDecimal unit(PhysicalType type) {
        return switch (type.storage.getTypeID()) {
            case Int, Bool, FloatingPoint -> BigDecimal.ONE;
            case Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, FixedSizeBinary -> BigDecimal.ONE;
            case Date -> type.width == Integer.BYTES ? BigDecimal.valueOf(86_400) : BigDecimal.valueOf(1, type.scale());
            case Decimal, Time, Timestamp, Duration ->
                Math.abs((long) type.scale()) > MAX_DECIMAL_SCALE ? null : BigDecimal.valueOf(1, type.scale());
            default -> null;
        };
    }
}
