package io.tailrace.bench.harness;

import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.ListVector;

/**
 * What one consumer received: a count, and a checksum that does not depend on the order of rows. A timed round sums the
 * first column, which is always 64 bits wide. A thorough round sums a hash of every value of each row. Not thread-safe.
 */
public final class RowChecksum {
    private final boolean thorough;
    private long rows;
    private long checksum;
    private long lastKey = Long.MIN_VALUE;

    RowChecksum(boolean thorough) {
        this.thorough = thorough;
    }

    public void add(VectorSchemaRoot batch) {
        if (thorough) {
            List<FieldVector> columns = batch.getFieldVectors();
            for (int row = 0; row < batch.getRowCount(); row++) {
                checksum += hash(columns, row);
            }
            rows += batch.getRowCount();
        } else {
            addKeys(batch.getVector(0).getDataBuffer().memoryAddress(), batch.getRowCount());
        }
    }

    /** Like {@link #add}, and throws unless the first column ascends within and across the batches. */
    public void addSorted(VectorSchemaRoot batch) {
        long address = batch.getVector(0).getDataBuffer().memoryAddress();
        long previous = lastKey;
        for (int row = 0, count = batch.getRowCount(); row < count; row++) {
            long key = MemoryUtil.getLong(address + 8L * row);
            if (key < previous) {
                throw new IllegalStateException("Key " + key + " arrived after " + previous + ".");
            }
            previous = key;
        }
        lastKey = previous;
        add(batch);
    }

    /** Adds rows in a timed round, from their first column alone. */
    public void addKeys(long address, int count) {
        long sum = 0;
        for (int row = 0; row < count; row++) {
            sum += MemoryUtil.getLong(address + 8L * row);
        }
        checksum += sum;
        rows += count;
    }

    /** Adds a row of three 64-bit columns, for a system that delivers rows one by one. */
    public void addRow(long first, long second, long third) {
        checksum += thorough ? mix(mix(mix(0, first), second), third) : first;
        rows++;
    }

    long rows() {
        return rows;
    }

    long checksum() {
        return checksum;
    }

    private static long hash(List<FieldVector> columns, int row) {
        long hash = 0;
        for (int column = 0; column < columns.size(); column++) {
            hash = mix(hash, hash(columns.get(column), row));
        }
        return hash;
    }

    private static long hash(FieldVector column, int row) {
        if (column.isNull(row)) {
            return -1;
        }
        if (column instanceof BaseFixedWidthVector fixed) {
            ArrowBuf values = fixed.getDataBuffer();
            return fixed.getTypeWidth() == 8 ? values.getLong(8L * row) : values.getInt(4L * row);
        }
        long hash = 0;
        if (column instanceof VarCharVector text) {
            long bytes = text.getDataBuffer().memoryAddress();
            for (int at = text.getStartOffset(row), end = text.getEndOffset(row); at < end; at++) {
                hash = hash * 257 + MemoryUtil.getByte(bytes + at) + 1;
            }
        } else if (column instanceof ListVector list) {
            for (int at = list.getElementStartIndex(row); at < list.getElementEndIndex(row); at++) {
                hash = mix(hash, hash(list.getDataVector(), at));
            }
        } else {
            hash = hash(column.getChildrenFromFields(), row);
        }
        return hash;
    }

    private static long mix(long hash, long value) {
        long product = (hash + value + 1) * 0x9E3779B97F4A7C15L;
        return product ^ (product >>> 29);
    }
}
