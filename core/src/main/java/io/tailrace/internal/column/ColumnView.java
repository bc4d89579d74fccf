package io.tailrace.internal.column;

import static org.apache.arrow.memory.util.MemoryUtil.getInt;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;
import static org.apache.arrow.memory.util.MemoryUtil.getShort;

import java.util.Objects;
import org.apache.arrow.memory.util.Float16;
import org.jspecify.annotations.Nullable;

/**
 * The addresses of one field's buffers, whose memory it borrows. Kernels read it unchecked, so whoever points it at
 * memory has {@link ColumnValidator} look at the contents first, unless a kernel wrote them.
 *
 * <p>Kernels pick rows with {@code (rows, from, count)}: the rows listed in that part of the array or, where the array
 * is null, the rows {@code from} to {@code from + count - 1} themselves.
 */
public final class ColumnView {
    private static final long[] NO_DATA = {};

    public final PhysicalType type;
    public final ColumnView[] children;
    private final @Nullable ColumnView dictionary;

    public int length;
    /** {@link Bits#ALL_SET} when no value is null. */
    public long validity;

    public long first;
    public long second;
    /** How much may be read at {@link #second}. */
    public long secondCapacity;
    /** The address and the size of each data buffer of a view column. */
    long[] viewData = NO_DATA;
    /** The data bytes that a view column uses, once it has been checked. */
    long viewDataBytes;
    /** The mean length of a plain string column's values. It is only a hint, taken before they are checked. */
    public long typicalBytes;
    /** Whether all of it has been checked. */
    public boolean checked;

    private final ExpandedBitmap spread = new ExpandedBitmap();
    private boolean isSpread;

    ColumnView(PhysicalType type, ColumnView[] children, @Nullable ColumnView dictionary) {
        this.type = type;
        this.children = children;
        this.dictionary = dictionary;
    }

    public static int row(int @Nullable [] rows, int i) {
        return rows == null ? i : rows[i];
    }

    public ColumnView dictionary() {
        return Objects.requireNonNull(dictionary);
    }

    public boolean isNull(int row) {
        return validity != Bits.ALL_SET && Bits.get(validity, row) == 0;
    }

    /** The validity in the form that is quickest to pick from; null if there is none, or too much. */
    public @Nullable ExpandedBitmap spreadValidity() {
        if (!isSpread && validity != Bits.ALL_SET && length <= ExpandedBitmap.MAX_BITS) {
            spread.read(validity, length);
            isSpread = true;
        }
        return isSpread ? spread : null;
    }

    /** Like {@link #isNull}, but it also looks through a dictionary or a run. */
    public boolean isNullValue(int row) {
        if (type.meaning == PhysicalType.Meaning.ENCODED) {
            return isNull(row) || values().isNullValue(valueRow(row));
        }
        return isNull(row) || type.kind == PhysicalType.Kind.NULL;
    }

    /** The dictionary, or the values of the runs. */
    public ColumnView values() {
        return dictionary != null ? dictionary : children[1];
    }

    /** The place in {@link #values()} of a row that is not null. */
    public int valueRow(int row) {
        return dictionary != null ? (int) integer(row) : runOf(row, 0);
    }

    /** An offset, a run end, or the bits of an integer. */
    public long offset(int row) {
        return RawMemory.signed(first, row, type.width);
    }

    /** An integer or a dictionary index. An unsigned one of 64 bits keeps its bits. */
    public long integer(int row) {
        return type.unsigned ? offset(row) & (-1L >>> (64 - 8 * type.width)) : offset(row);
    }

    /** A float of any width as a double, with -0.0 as 0.0. */
    public double floatAt(int row) {
        double value = switch (type.width) {
            case 2 -> Float16.toFloat(getShort(first + 2L * row));
            case 4 -> Float.intBitsToFloat(getInt(first + 4L * row));
            default -> Double.longBitsToDouble(getLong(first + 8L * row));
        };
        return value + 0.0;
    }

    /** The first child row of a list of any kind. */
    public long listStart(int row) {
        return type.kind == PhysicalType.Kind.FIXED_LIST ? (long) row * type.width : offset(row);
    }

    /** The number of elements, which for a null list view is zero whatever its buffers say. */
    public long listSize(int row) {
        return switch (type.kind) {
            case FIXED_LIST -> type.width;
            case LIST_VIEW -> isNull(row) ? 0 : RawMemory.signed(second, row, type.width);
            default -> offset(row + 1) - offset(row);
        };
    }

    public long view(int row) {
        return first + (long) row * PhysicalType.VIEW_BYTES;
    }

    /** The address of a string or binary of any kind, which must not be null. */
    public long bytesAddress(int row) {
        if (type.kind == PhysicalType.Kind.BYTES) {
            return second + offset(row);
        }
        if (type.kind == PhysicalType.Kind.FIXED) {
            return first + (long) row * type.width;
        }
        long view = view(row);
        boolean inline = getInt(view) <= PhysicalType.INLINE_VIEW_BYTES;
        return inline ? view + 4 : viewData[2 * getInt(view + 8)] + getInt(view + 12);
    }

    public long bytesLength(int row) {
        if (type.kind == PhysicalType.Kind.BYTES) {
            return offset(row + 1) - offset(row);
        }
        return type.kind == PhysicalType.Kind.FIXED ? type.width : getInt(view(row));
    }

    /** The run that holds a row of a run-end encoded column. It is fastest when that is {@code guess} or the next. */
    public int runOf(int row, int guess) {
        ColumnView ends = children[0];
        int low = 0;
        int high = ends.length - 1;
        if (ends.offset(guess) <= row) {
            low = guess + 1;
            high = ends.offset(low) > row ? low : high;
        } else {
            high = guess;
            low = guess > 0 && ends.offset(guess - 1) <= row ? guess : 0;
        }
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (ends.offset(middle) <= row) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    /** The size that the validity has in a block. */
    public long validityBytes() {
        return type.hasValidity() && (validity != Bits.ALL_SET || !type.takesSpace) ? Bits.bytesFor(length) : 0;
    }

    /** How much of the second buffer is in use. For a view column, that is known once it has been checked. */
    public long secondBytes() {
        return switch (type.kind) {
            case BYTES -> length == 0 ? 0 : offset(length);
            case VIEW -> viewDataBytes;
            default -> type.secondBytes(length);
        };
    }

    /** Points at a new set of buffers, after checking that they are large enough for the length. */
    public void point(int length, Extent validity, Extent first, Extent second) {
        boolean fits = length == 0
                || (length > 0
                        && (!type.hasValidity() || validity.isAllSet() || validity.bytes >= Bits.bytesFor(length))
                        && first.bytes >= type.firstBytes(length)
                        && second.bytes >= type.secondBytes(length));
        if (!fits) {
            throw type.invalid("has a buffer that is too small for " + length + " values");
        }
        this.length = length;
        this.validity = validity.isAllSet() || Bits.allSet(validity.address, length) ? Bits.ALL_SET : validity.address;
        this.first = first.address;
        this.second = second.address;
        secondCapacity = second.bytes;
        viewData = type.kind == PhysicalType.Kind.VIEW ? new long[] {second.address, second.bytes} : NO_DATA;
        viewDataBytes = 0;
        typicalBytes = type.kind == PhysicalType.Kind.BYTES && length > 0 ? (offset(length) - offset(0)) / length : 0;
        checked = false;
        isSpread = false;
    }

    void pointAt(ColumnView other) {
        length = other.length;
        validity = other.validity;
        first = other.first;
        second = other.second;
        secondCapacity = other.secondCapacity;
        viewData = other.viewData;
        viewDataBytes = other.viewDataBytes;
        typicalBytes = other.typicalBytes;
        checked = other.checked;
        isSpread = false;
    }

    /** A range of memory. An empty one, as a validity, says that no value is null. */
    public record Extent(long address, long bytes) {
        public static final Extent EMPTY = new Extent(0, 0);

        boolean isAllSet() {
            return bytes == 0;
        }
    }
}
