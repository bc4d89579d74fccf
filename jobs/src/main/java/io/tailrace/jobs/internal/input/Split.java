package io.tailrace.jobs.internal.input;

import java.util.ArrayList;
import java.util.List;

/**
 * A piece of the input that one thread reads: a file, a range of a Parquet file's rows, or a range of another's bytes.
 *
 * @param file the file
 * @param firstRow the position of its first row in the file
 * @param rows how many rows it has, or 0 if that is not known before it is read
 * @param bytes about how much of the file it takes
 * @param uncompressedBytes about how much its rows take in memory, or {@code bytes} if that is not known
 * @param whole whether it can be neither divided nor joined, as a range of rows can
 * @param vectorBytes about how much is decoded at a time: one of DuckDB's vectors, which ends with its row group, or an
 *     Arrow batch with its dictionaries
 * @param offset where a range of bytes starts, whose length is exactly {@code bytes}
 */
public record Split(
        InputFile file,
        long firstRow,
        long rows,
        long bytes,
        long uncompressedBytes,
        boolean whole,
        long vectorBytes,
        long offset) {
    /** DuckDB decodes this many rows at a time, however large they are. */
    static final int VECTOR_ROWS = 2048;

    /** Rows that no row group boundary divides. */
    public Split(InputFile file, long firstRow, long rows, long bytes, long uncompressedBytes, boolean whole) {
        this(
                file,
                firstRow,
                rows,
                bytes,
                uncompressedBytes,
                whole,
                (long) (uncompressedBytes * Math.min(1, VECTOR_ROWS / (double) Math.max(1, rows))),
                0);
    }

    /** The lines or batches in a range of a file's bytes. */
    public static Split ofBytes(InputFile file, long start, long end, long firstRow, long rows) {
        return new Split(file, firstRow, rows, end - start, end - start, true).at(start);
    }

    private Split at(long start) {
        return new Split(file, firstRow, rows, bytes, uncompressedBytes, whole, vectorBytes, start);
    }

    public boolean isAllOfFile() {
        return whole && bytes == file.bytes();
    }

    public static Split of(InputFile file, long rows) {
        return new Split(file, 0, rows, file.bytes(), file.bytes(), true);
    }

    /** A Parquet file, from all of its row groups. */
    public static Split of(InputFile file, List<Split> groups) {
        Split all = groups.stream().reduce(new Split(file, 0, 0, 0, 0, false), Split::join);
        return new Split(file, 0, all.rows, file.bytes(), all.uncompressedBytes, true, all.vectorBytes, 0);
    }

    long rowBytes() {
        return uncompressedBytes / Math.max(1, rows);
    }

    /**
     * This split, or one for each of its vectors if those are too large for a scan in that much memory. A
     * scan holds one vector while it decodes the next. The price is that each split decodes the pages that it skips.
     * Workers may differ in memory, so only splits that have already been shared out may be divided.
     */
    public List<Split> fittedTo(long memoryBytes) {
        if (whole || vectorBytes <= memoryBytes / 3) {
            return List.of(this);
        }
        List<Split> vectors = new ArrayList<>();
        for (long row = 0; row < rows; row += VECTOR_ROWS) {
            long count = Math.min(VECTOR_ROWS, rows - row);
            vectors.add(new Split(file, firstRow + row, count, bytes / rows * count, rowBytes() * count, false));
        }
        return vectors;
    }

    /** One worker's share: consecutive splits, as near to its part of the bytes as their sizes allow. */
    public static List<Split> share(List<Split> splits, int rank, int workers) {
        double total = splits.stream().mapToLong(Split::bytes).sum() + 1.0;
        List<Split> share = new ArrayList<>();
        long before = 0;
        for (Split split : splits) {
            if ((int) ((before + split.bytes() / 2.0) / total * workers) == rank) {
                share.add(split);
            }
            before += split.bytes();
        }
        return share;
    }

    /** The same rows, with adjacent splits of a file joined while they stay within {@code maxBytes}. */
    public static List<Split> joined(List<Split> splits, long maxBytes) {
        List<Split> joined = new ArrayList<>();
        for (Split next : splits) {
            Split last = joined.isEmpty() ? null : joined.get(joined.size() - 1);
            if (last != null
                    && !last.whole
                    && last.file.equals(next.file)
                    && last.firstRow + last.rows == next.firstRow
                    && last.bytes + next.bytes <= maxBytes) {
                joined.set(joined.size() - 1, last.join(next));
            } else {
                joined.add(next);
            }
        }
        return joined;
    }

    private Split join(Split next) {
        return new Split(
                file,
                firstRow,
                rows + next.rows,
                bytes + next.bytes,
                uncompressedBytes + next.uncompressedBytes,
                false,
                Math.max(vectorBytes, next.vectorBytes),
                0);
    }
}
