package io.tailrace.internal.column;

import io.tailrace.internal.error.InvalidColumnException;
import io.tailrace.internal.schema.ResolvedSchema;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.types.UnionMode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** One field of a schema, at any depth, reduced to its physical layout. It never changes once its layout is built. */
public final class PhysicalType {
    /** The number of a buffer, dictionary or child that does not exist. */
    public static final int NONE = -1;

    public static final int VIEW_BYTES = 16;
    public static final int INLINE_VIEW_BYTES = 12;

    /** Each comment lists the first and second buffer after the validity, and what {@link #width} measures. */
    public enum Kind {
        NULL,
        /** Bits. */
        BITS,
        /** Values of {@code width} bytes. */
        FIXED,
        /** Indexes of {@code width} bytes. */
        DICTIONARY,
        /** Offsets of {@code width} bytes, and data. */
        BYTES,
        /** Views, and data. */
        VIEW,
        /** Offsets of {@code width} bytes. */
        LIST,
        /** Offsets and sizes of {@code width} bytes. */
        LIST_VIEW,
        /** No buffer; {@code width} elements. */
        FIXED_LIST,
        STRUCT,
        /** Type ids. */
        SPARSE_UNION,
        /** Type ids, and offsets of four bytes. */
        DENSE_UNION,
        RUN_END
    }

    /** The logical type, which decides how values compare. */
    public enum Meaning {
        /** Up to 64 bits, such as a date, a time or a number of months. */
        INTEGER,
        /** A decimal's digits. */
        WIDE_INTEGER,
        BOOLEAN,
        FLOAT,
        BYTES,
        DAY_TIME,
        MONTH_DAY_NANO,
        /** A dictionary index or a run, which refers to one of {@link ColumnView#values()}. */
        ENCODED,
        LIST,
        STRUCT,
        /** A null or a union. */
        NONE
    }

    public final Field field;
    /** The type, or an extension type's storage. */
    public final ArrowType storage;
    /** The top-level column that this belongs to, for messages. */
    final String column;

    public final Kind kind;
    public final Meaning meaning;
    public final int width;
    public final boolean unsigned;
    public final List<PhysicalType> children;
    /** Its place in {@link BlockLayout#nodes}. */
    public final int node;
    /** Its place in {@link BlockLayout#dictionaries}. */
    public final int dictionary;
    /** A union's type id for each child. */
    final int[] typeIds;
    /** Whether each value takes at least a bit of some buffer, so that a block's size bounds the length. */
    public final boolean takesSpace;

    private final byte[] childOfTypeId;

    // Places in Layout.buffers().
    public int validity = NONE;
    public int first = NONE;
    public int second = NONE;

    PhysicalType(Field field, String column, int node, List<PhysicalType> children, int dictionary) {
        this.field = field;
        this.column = column;
        this.node = node;
        this.children = children;
        this.dictionary = dictionary;
        storage = ResolvedSchema.storage(field.getType());
        kind = dictionary == NONE ? kindOf(storage) : Kind.DICTIONARY;
        width = widthOf(storage);
        meaning = meaningOf(kind, storage, width);
        unsigned = storage instanceof ArrowType.Int integer && !integer.getIsSigned();
        takesSpace = switch (kind) {
            case NULL, RUN_END -> false;
            case STRUCT -> children.stream().anyMatch(child -> child.takesSpace);
            case FIXED_LIST -> width > 0 && children.get(0).takesSpace;
            default -> true;
        };
        if (storage instanceof ArrowType.Union union) {
            typeIds = union.getTypeIds();
            childOfTypeId = new byte[256];
            Arrays.fill(childOfTypeId, (byte) NONE);
            for (int child = 0; child < children.size(); child++) {
                childOfTypeId[typeIds[child]] = (byte) child;
            }
        } else {
            typeIds = new int[0];
            childOfTypeId = new byte[0];
        }
    }

    /** The child of a union that a type id selects, or {@link #NONE}. */
    public int childOf(byte typeId) {
        return childOfTypeId[typeId & 0xFF];
    }

    public boolean hasValidity() {
        return kind != Kind.NULL && kind != Kind.RUN_END && kind != Kind.SPARSE_UNION && kind != Kind.DENSE_UNION;
    }

    /** Whether the first buffer has one more element than there are values. */
    public boolean hasEndOffset() {
        return kind == Kind.BYTES || kind == Kind.LIST;
    }

    /** For a decimal or a time in any unit but days, the digits of the number or the seconds that follow the point. */
    public int scale() {
        // Arrow's format numbers seconds, milliseconds, microseconds and nanoseconds from 0 to 3.
        return switch (storage.getTypeID()) {
            case Decimal -> ((ArrowType.Decimal) storage).getScale();
            case Date -> width == Long.BYTES ? 3 : 0;
            case Time -> 3 * ((ArrowType.Time) storage).getUnit().getFlatbufID();
            case Timestamp -> 3 * ((ArrowType.Timestamp) storage).getUnit().getFlatbufID();
            case Duration -> 3 * ((ArrowType.Duration) storage).getUnit().getFlatbufID();
            default -> 0;
        };
    }

    /** The greatest value of an integer type. */
    public long maxInteger() {
        return width == Long.BYTES ? Long.MAX_VALUE : (1L << (8 * width - (unsigned ? 0 : 1))) - 1;
    }

    public long firstBytes(long length) {
        if (first == NONE) {
            return 0;
        }
        return kind == Kind.BITS ? Bits.bytesFor(length) : (hasEndOffset() ? length + 1 : length) * width;
    }

    /** The size of the second buffer, unless it holds data. */
    long secondBytes(long length) {
        return kind == Kind.LIST_VIEW ? length * width : kind == Kind.DENSE_UNION ? length * Integer.BYTES : 0;
    }

    public InvalidColumnException invalid(String problem) {
        return new InvalidColumnException(column, problem);
    }

    private static Kind kindOf(ArrowType type) {
        return switch (type.getTypeID()) {
            case Null -> Kind.NULL;
            case Bool -> Kind.BITS;
            case Utf8, Binary, LargeUtf8, LargeBinary -> Kind.BYTES;
            case Utf8View, BinaryView -> Kind.VIEW;
            case List, LargeList, Map -> Kind.LIST;
            case ListView, LargeListView -> Kind.LIST_VIEW;
            case FixedSizeList -> Kind.FIXED_LIST;
            case Struct -> Kind.STRUCT;
            case Union -> ((ArrowType.Union) type).getMode() == UnionMode.Dense ? Kind.DENSE_UNION : Kind.SPARSE_UNION;
            case RunEndEncoded -> Kind.RUN_END;
            case Int, FloatingPoint, Decimal, Date, Time, Timestamp, Duration, Interval, FixedSizeBinary -> Kind.FIXED;
            case NONE -> throw new IllegalArgumentException("The type " + type + " has no layout.");
        };
    }

    private static Meaning meaningOf(Kind kind, ArrowType type, int width) {
        return switch (kind) {
            case NULL, SPARSE_UNION, DENSE_UNION -> Meaning.NONE;
            case BITS -> Meaning.BOOLEAN;
            case BYTES, VIEW -> Meaning.BYTES;
            case DICTIONARY, RUN_END -> Meaning.ENCODED;
            case LIST, LIST_VIEW, FIXED_LIST -> Meaning.LIST;
            case STRUCT -> Meaning.STRUCT;
            case FIXED ->
                switch (type.getTypeID()) {
                    case FloatingPoint -> Meaning.FLOAT;
                    case FixedSizeBinary -> Meaning.BYTES;
                    case Decimal -> Meaning.WIDE_INTEGER;
                    case Interval ->
                        width == 4 ? Meaning.INTEGER : width == 8 ? Meaning.DAY_TIME : Meaning.MONTH_DAY_NANO;
                    default -> Meaning.INTEGER;
                };
        };
    }

    private static int widthOf(ArrowType type) {
        return switch (type.getTypeID()) {
            case Int -> ((ArrowType.Int) type).getBitWidth() / 8;
            case Decimal -> ((ArrowType.Decimal) type).getBitWidth() / 8;
            case Time -> ((ArrowType.Time) type).getBitWidth() / 8;
            case FixedSizeBinary -> ((ArrowType.FixedSizeBinary) type).getByteWidth();
            case FixedSizeList -> ((ArrowType.FixedSizeList) type).getListSize();
            case FloatingPoint ->
                switch (((ArrowType.FloatingPoint) type).getPrecision()) {
                    case HALF -> 2;
                    case SINGLE -> 4;
                    case DOUBLE -> 8;
                };
            case Date ->
                switch (((ArrowType.Date) type).getUnit()) {
                    case DAY -> 4;
                    case MILLISECOND -> 8;
                };
            case Interval ->
                switch (((ArrowType.Interval) type).getUnit()) {
                    case YEAR_MONTH -> 4;
                    case DAY_TIME -> 8;
                    case MONTH_DAY_NANO -> 16;
                };
            case Union -> 1;
            case Utf8, Binary, List, Map, ListView -> 4;
            case Timestamp, Duration, LargeUtf8, LargeBinary, LargeList, LargeListView -> 8;
            case Utf8View, BinaryView -> VIEW_BYTES;
            case Null, Bool, Struct, RunEndEncoded, NONE -> 0;
        };
    }
}
