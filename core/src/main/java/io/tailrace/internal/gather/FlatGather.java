package io.tailrace.internal.gather;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getInt;
import static org.apache.arrow.memory.util.MemoryUtil.getLong;
import static org.apache.arrow.memory.util.MemoryUtil.getShort;
import static org.apache.arrow.memory.util.MemoryUtil.putByte;
import static org.apache.arrow.memory.util.MemoryUtil.putInt;
import static org.apache.arrow.memory.util.MemoryUtil.putLong;
import static org.apache.arrow.memory.util.MemoryUtil.putShort;

import io.tailrace.internal.column.Bits;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.column.ExpandedBitmap;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.column.RawMemory;
import org.jspecify.annotations.Nullable;

/** The loops that append picked values of columns with no children. Each is a method, to be compiled by itself. */
final class FlatGather {
    private FlatGather() {}

    /** Appends the validity of values that start at position {@code at}. There is none until a column has a null. */
    static void validity(ColumnView column, int @Nullable [] rows, int from, int count, long at, BlockBuilder out) {
        int buffer = column.type.validity;
        boolean started = out.size(buffer) > 0;
        if (started || column.validity != Bits.ALL_SET || !column.type.takesSpace) {
            long target = out.resize(buffer, Bits.bytesFor(at + count));
            if (target != BlockBuilder.NOWHERE) {
                Bits.append(Bits.ALL_SET, null, 0, started ? 0 : at, target, 0);
                ExpandedBitmap spread = rows == null ? null : column.spreadValidity();
                if (rows != null && spread != null) {
                    Bits.append(spread, rows, from, count, target, at);
                } else {
                    Bits.append(column.validity, rows, from, count, target, at);
                }
            }
        }
    }

    static void bits(ColumnView column, int @Nullable [] rows, int from, int count, long at, BlockBuilder out) {
        long target = out.resize(column.type.first, Bits.bytesFor(at + count));
        if (target != BlockBuilder.NOWHERE) {
            Bits.append(column.first, rows, from, count, target, at);
        }
    }

    /** Appends elements of the first buffer, and returns where they went. */
    static long fixed(ColumnView column, int @Nullable [] rows, int from, int count, BlockBuilder out) {
        int width = column.type.width;
        long source = column.first;
        long target = out.extend(column.type.first, (long) count * width);
        if (target == BlockBuilder.NOWHERE) {
            return target;
        }
        if (rows == null) {
            RawMemory.copy(source + (long) from * width, target, (long) count * width);
            return target;
        }
        switch (width) {
            case 1 -> width1(source, rows, from, count, target);
            case 2 -> width2(source, rows, from, count, target);
            case 4 -> width4(source, rows, from, count, target);
            case 8 -> width8(source, rows, from, count, target);
            case 16 -> width16(source, rows, from, count, target);
            default -> anyWidth(source, rows, from, count, target, width);
        }
        return target;
    }

    private static void width1(long source, int[] rows, int from, int count, long target) {
        for (int i = 0; i < count; i++) {
            putByte(target + i, getByte(source + rows[from + i]));
        }
    }

    private static void width2(long source, int[] rows, int from, int count, long target) {
        for (int i = 0; i < count; i++) {
            putShort(target + 2L * i, getShort(source + 2L * rows[from + i]));
        }
    }

    private static void width4(long source, int[] rows, int from, int count, long target) {
        for (int i = 0; i < count; i++) {
            putInt(target + 4L * i, getInt(source + 4L * rows[from + i]));
        }
    }

    private static void width8(long source, int[] rows, int from, int count, long target) {
        for (int i = 0; i < count; i++) {
            putLong(target + 8L * i, getLong(source + 8L * rows[from + i]));
        }
    }

    private static void width16(long source, int[] rows, int from, int count, long target) {
        for (int i = 0; i < count; i++) {
            copy16(source + 16L * rows[from + i], target + 16L * i);
        }
    }

    private static void anyWidth(long source, int[] rows, int from, int count, long target, long width) {
        for (int i = 0; i < count; i++) {
            RawMemory.copy(source + width * rows[from + i], target + width * i, width);
        }
    }

    private static void copy16(long source, long target) {
        long low = getLong(source);
        long high = getLong(source + 8);
        putLong(target, low);
        putLong(target + 8, high);
    }

    /** Appends the end offsets of a range of rows, moved so that the range starts at {@code start}. */
    static void shiftedOffsets(ColumnView column, int from, int count, long start, BlockBuilder out) {
        int width = column.type.width;
        long target = out.extend(column.type.first, (long) count * width);
        if (target != BlockBuilder.NOWHERE) {
            long shift = start - column.offset(from);
            long source = column.first + (from + 1L) * width;
            for (int i = 0; i < count; i++) {
                RawMemory.put(target, i, width, RawMemory.signed(source, i, width) + shift);
            }
        }
    }

    static void bytes(ColumnView column, int @Nullable [] rows, int from, int count, BlockBuilder out) {
        PhysicalType type = column.type;
        long size = out.size(type.second);
        if (rows == null) {
            shiftedOffsets(column, from, count, size, out);
            long bytes = column.offset(from + count) - column.offset(from);
            long target = out.extend(type.second, bytes);
            if (target != BlockBuilder.NOWHERE) {
                RawMemory.copy(column.bytesAddress(from), target, bytes);
            }
            return;
        }
        long offsets = out.extend(type.first, (long) count * type.width);
        long data = out.resize(type.second, size);
        int room = data == BlockBuilder.NOWHERE ? -1 : out.room(type.second);
        int done = 0;
        while (done < count) {
            if (type.width == Integer.BYTES && size <= room) {
                int copied =
                        shortStrings(column, rows, from + done, count - done, offsets + 4L * done, data, size, room);
                done += copied;
                size = copied == 0 ? size : getInt(offsets + 4L * done - 4);
                if (done == count) {
                    break;
                }
            }
            int row = rows[from + done];
            long length = column.bytesLength(row);
            if (size + length <= room) {
                RawMemory.copy(column.bytesAddress(row), data + size, length);
                RawMemory.put(offsets, done, type.width, size + length);
            }
            size += length;
            done++;
        }
        out.resize(type.second, size);
    }

    /**
     * Copies a fixed number of words for each string, whatever its length, and lets the next string overwrite the
     * excess: a loop on the length would mispredict once a row. It stops, returning how many it copied, at a string that
     * is too near the end of either buffer for that.
     */
    private static int shortStrings(
            ColumnView column, int[] rows, int from, int count, long offsets, long data, long size, int room) {
        long sourceOffsets = column.first;
        long sourceData = column.second;
        long typical = column.typicalBytes;
        int stride = typical <= 4 ? 8 : typical <= 8 ? 16 : typical <= 18 ? 32 : 48;
        long sourceLimit = column.secondCapacity - stride;
        long limit = (long) room - stride;
        long position = size;
        int i = 0;
        // Four strings' bounds are loaded before any store, for the reason given at RowsByLane.place.
        for (; i < count - 3; i += 4) {
            long a = getLong(sourceOffsets + 4L * rows[from + i]);
            long b = getLong(sourceOffsets + 4L * rows[from + i + 1]);
            long c = getLong(sourceOffsets + 4L * rows[from + i + 2]);
            long d = getLong(sourceOffsets + 4L * rows[from + i + 3]);
            long afterA = position + length(a);
            long afterB = afterA + length(b);
            long afterC = afterB + length(c);
            long afterD = afterC + length(d);
            long spare = (sourceLimit - (int) a) | (sourceLimit - (int) b) | (sourceLimit - (int) c);
            if ((spare | (sourceLimit - (int) d) | (limit - afterD)) < 0) {
                break;
            }
            putLong(offsets + 4L * i, afterA | (afterB << 32));
            putLong(offsets + 4L * i + 8, afterC | (afterD << 32));
            copyString(sourceData + (int) a, data + position, afterA - position, stride);
            copyString(sourceData + (int) b, data + afterA, afterB - afterA, stride);
            copyString(sourceData + (int) c, data + afterB, afterC - afterB, stride);
            copyString(sourceData + (int) d, data + afterC, afterD - afterC, stride);
            position = afterD;
        }
        for (int last = Math.min(count, i + 4); i < last; i++) {
            long bounds = getLong(sourceOffsets + 4L * rows[from + i]);
            if ((int) bounds > sourceLimit || position + length(bounds) > limit) {
                break;
            }
            copyString(sourceData + (int) bounds, data + position, length(bounds), stride);
            position += length(bounds);
            putInt(offsets + 4L * i, (int) position);
        }
        return i;
    }

    private static long length(long twoOffsets) {
        return (twoOffsets >> 32) - (int) twoOffsets;
    }

    private static void copyString(long source, long target, long length, int stride) {
        if (length > stride) {
            RawMemory.copy(source, target, length);
        } else if (stride == 8) {
            putLong(target, getLong(source));
        } else {
            copy16(source, target);
            if (stride > 16) {
                copy16(source + 16, target + 16);
                if (stride > 32) {
                    copy16(source + 32, target + 32);
                }
            }
        }
    }

    /** Only the bytes that the picked views point at are copied, into one data buffer. */
    static void views(ColumnView column, int @Nullable [] rows, int from, int count, BlockBuilder out) {
        PhysicalType type = column.type;
        long size = out.size(type.second);
        long views = fixed(column, rows, from, count, out);
        long data = out.resize(type.second, size);
        int room = data == BlockBuilder.NOWHERE ? -1 : out.room(type.second);
        for (int i = 0; i < count; i++) {
            int row = ColumnView.row(rows, from + i);
            long view = views + (long) i * PhysicalType.VIEW_BYTES;
            int length = getInt(column.view(row));
            if (column.isNull(row)) {
                if (views != BlockBuilder.NOWHERE) {
                    putLong(view, 0);
                    putLong(view + 8, 0);
                }
            } else if (length > PhysicalType.INLINE_VIEW_BYTES) {
                if (size + length <= room) {
                    RawMemory.copy(column.bytesAddress(row), data + size, length);
                    putLong(view + 8, size << 32);
                }
                size += length;
            }
        }
        out.resize(type.second, size);
    }
}
