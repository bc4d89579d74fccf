package io.tailrace.bench.stored;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getInt;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * What Spark gives for {@link #SQL}, for rows with no nulls whose columns are integers, dates, decimals of up to 18
 * digits, and strings. It depends on every value, and on which row has it. Thread-safe.
 */
final class SparkChecksum {
    static final String SQL = "count(*), sum(hash(*) & 65535)";

    private static final int SEED = 42;

    private final AtomicLong rows = new AtomicLong();
    private final AtomicLong sum = new AtomicLong();

    void add(VectorSchemaRoot batch) {
        int[] hashes = new int[batch.getRowCount()];
        Arrays.fill(hashes, SEED);
        for (FieldVector column : batch.getFieldVectors()) {
            long values = column.getDataBufferAddress();
            if (column instanceof VarCharVector) {
                mixStrings(column.getOffsetBufferAddress(), values, hashes);
            } else if (((BaseFixedWidthVector) column).getTypeWidth() == Integer.BYTES) {
                mixInts(values, hashes);
            } else {
                mixLongs(values, ((BaseFixedWidthVector) column).getTypeWidth(), hashes);
            }
        }
        long added = 0;
        for (int hash : hashes) {
            added += hash & 65535;
        }
        rows.addAndGet(hashes.length);
        sum.addAndGet(added);
    }

    private static void mixInts(long values, int[] hashes) {
        for (int row = 0; row < hashes.length; row++) {
            hashes[row] = finish(absorb(hashes[row], getInt(values + 4L * row)), Integer.BYTES);
        }
    }

    private static void mixLongs(long values, long width, int[] hashes) {
        for (int row = 0; row < hashes.length; row++) {
            long value = values + width * row;
            hashes[row] = finish(absorb(absorb(hashes[row], getInt(value)), getInt(value + 4)), Long.BYTES);
        }
    }

    private static void mixStrings(long offsets, long bytes, int[] hashes) {
        for (int row = 0; row < hashes.length; row++) {
            int start = getInt(offsets + 4L * row);
            int end = getInt(offsets + 4L * row + 4);
            int hash = hashes[row];
            int at = start;
            for (; at + 4 <= end; at += 4) {
                hash = absorb(hash, getInt(bytes + at));
            }
            for (; at < end; at++) {
                hash = absorb(hash, getByte(bytes + at));
            }
            hashes[row] = finish(hash, end - start);
        }
    }

    private static int absorb(int hash, int word) {
        return Integer.rotateLeft(hash ^ (Integer.rotateLeft(word * 0xCC9E2D51, 15) * 0x1B873593), 13) * 5 + 0xE6546B64;
    }

    private static int finish(int hash, int length) {
        int x = hash ^ length;
        x = (x ^ (x >>> 16)) * 0x85EBCA6B;
        x = (x ^ (x >>> 13)) * 0xC2B2AE35;
        return x ^ (x >>> 16);
    }

    /** As the peers print a row. */
    String row() {
        return rows + "|" + sum;
    }
}
