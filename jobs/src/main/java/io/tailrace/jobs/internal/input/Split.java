package io.tailrace.jobs.internal.input;

import java.util.ArrayList;
import java.util.List;

/**
 * A piece of the input that one thread reads: a file, or a run of a Parquet file's row groups.
 *
 * @param file the file
 * @param firstRow the place in the file of its first row
 * @param rows how many rows it has, or 0 where that is not known before it is read
 * @param bytes about how much of the file it takes
 * @param uncompressedBytes about how much that is once decompressed, or {@code bytes} where the file does not say
 * @param whole whether it is all of the file
 */
public record Split(InputFile file, long firstRow, long rows, long bytes, long uncompressedBytes, boolean whole) {
    public static Split of(InputFile file, long rows) {
        return new Split(file, 0, rows, file.bytes(), file.bytes(), true);
    }

    /** One worker's share: a run of neighbours, as near to its part of the bytes as their sizes allow. */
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

    /** The same rows, with the neighbours in a file joined while they stay within {@code mostBytes}. */
    public static List<Split> joined(List<Split> splits, long mostBytes) {
        List<Split> joined = new ArrayList<>();
        for (Split next : splits) {
            Split last = joined.isEmpty() ? null : joined.get(joined.size() - 1);
            if (last != null
                    && !last.whole
                    && last.file.equals(next.file)
                    && last.firstRow + last.rows == next.firstRow
                    && last.bytes + next.bytes <= mostBytes) {
                joined.set(
                        joined.size() - 1,
                        new Split(
                                last.file,
                                last.firstRow,
                                last.rows + next.rows,
                                last.bytes + next.bytes,
                                last.uncompressedBytes + next.uncompressedBytes,
                                false));
            } else {
                joined.add(next);
            }
        }
        return joined;
    }
}
