package io.tailrace.jobs.internal.input.csv;

import io.tailrace.jobs.internal.input.ByteRanges;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Finds where a large file's records start, with every worker reading a part of it. A range begins after a line feed,
 * which either ends a record or is inside a quoted field, and only the text before it can tell which. So each range is
 * counted both ways, and the ranges' results are then chained from the start of the file.
 */
final class CsvRanges {
    private CsvRanges() {}

    /**
     * A range, if it begins in one way.
     *
     * @param firstStart the offset in it of the first record that starts there, or -1
     * @param records how many records start in it
     * @param openBytes the length so far of a record that goes on after it, or 0
     */
    record Count(long firstStart, long records, long maxRecordBytes, long openBytes) {}

    /** The lines from {@code start} to {@code end}, counted as beginning outside and inside a quoted field. */
    record Counted(long start, long end, Count outside, Count inside, boolean sawBackslash) {}

    static Counted count(Split range, CsvDialect dialect, Runnable keepAlive) {
        try {
            Split lines = ByteRanges.lines(range);
            CsvRecordCounter outside = new CsvRecordCounter(dialect);
            CsvRecordCounter inside = CsvRecordCounter.insideQuotes(dialect);
            byte[] buffer = new byte[TextFile.BUFFER_BYTES];
            try (InputStream in = range.file().open(lines)) {
                for (int count; (count = in.read(buffer)) >= 0; keepAlive.run()) {
                    outside.add(buffer, count);
                    inside.add(buffer, count);
                }
            }
            return new Counted(
                    lines.offset(),
                    lines.offset() + lines.bytes(),
                    outside.count(),
                    inside.count(),
                    outside.sawBackslash());
        } catch (IOException e) {
            throw InputFile.unreadable(range.file(), e);
        }
    }

    /** Splits of whole records, or nothing if a record is longer than DuckDB reads in place. */
    static Optional<List<Split>> chain(InputFile file, CsvDialect dialect, List<Counted> ranges, long maxRecordBytes) {
        List<Split> splits = new ArrayList<>();
        long start = 0;
        long firstRow = 0;
        long rows = dialect.header() ? -1 : 0;
        long openBytes = 0;
        for (Counted range : ranges) {
            if (range.start == range.end) {
                continue;
            }
            Count count = openBytes > 0 ? range.inside : range.outside;
            long continued = openBytes + (count.firstStart < 0 ? range.end - range.start : count.firstStart);
            if (Math.max(continued, count.maxRecordBytes) > maxRecordBytes) {
                return Optional.empty();
            }
            if (count.records > 0 && rows > 0) {
                splits.add(Split.ofBytes(file, start, range.start + count.firstStart, firstRow, rows));
                start = range.start + count.firstStart;
                firstRow += rows;
                rows = 0;
            }
            rows += count.records;
            openBytes = count.firstStart < 0 ? continued : count.openBytes;
        }
        splits.add(Split.ofBytes(file, start, file.bytes(), firstRow, rows));
        return Optional.of(splits);
    }
}
