package io.tailrace.jobs.internal.input;

import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Estimates of the memory that a table's rows take, from which a job sizes its batches and its concurrency. The factors
 * are measured: see docs/memory.md.
 *
 * @param columns the number of fields, at every depth
 * @param rowBytes the mean size of a row in the split with the largest rows
 * @param vectorBytes the most that a reader decodes at a time
 * @param pageBytes the pages and dictionaries that a reader holds
 */
public record ScanFootprint(int columns, long rowBytes, long vectorBytes, long pageBytes) {
    /** DuckDB allocates whole vectors, however few rows there are. */
    private static final long VECTOR_BYTES_PER_COLUMN = 16 << 10;

    private static final long PAGE_BYTES_PER_COLUMN = 1 << 20;
    private static final long BATCH_BYTES = 4 << 20;
    private static final int MAX_BATCH_ROWS = 1 << 16;

    /** The size of a split with fewer rows is mostly its page headers. */
    private static final int MIN_MEASURED_ROWS = 16;

    public static ScanFootprint of(Schema schema, List<Split> splits) {
        int columns = countColumns(schema.getFields());
        long rowBytes = 8L * Math.max(1, columns);
        long vectorBytes = 0;
        long splitBytes = 0;
        for (Split split : splits) {
            vectorBytes = Math.max(vectorBytes, split.vectorBytes());
            if (split.rows() > 0) {
                rowBytes = Math.max(rowBytes, split.uncompressedBytes() / Math.max(MIN_MEASURED_ROWS, split.rows()));
                splitBytes = Math.max(splitBytes, split.uncompressedBytes());
            }
        }
        return new ScanFootprint(columns, rowBytes, vectorBytes, Math.min(splitBytes, columns * PAGE_BYTES_PER_COLUMN));
    }

    /** For splits that do not know their number of rows. */
    public ScanFootprint withRowsOfAtLeast(long bytes) {
        return new ScanFootprint(columns, Math.max(rowBytes, bytes), vectorBytes, pageBytes);
    }

    private static int countColumns(List<Field> fields) {
        return fields.size()
                + fields.stream()
                        .mapToInt(field -> countColumns(field.getChildren()))
                        .sum();
    }

    /** How many rows to take from DuckDB at a time. Handing over a batch costs by its columns, and not by its rows. */
    public int batchRows() {
        long bytes = Math.max(BATCH_BYTES, columns * 2048L);
        return Integer.highestOneBit((int) Math.max(1, Math.min(MAX_BATCH_ROWS, bytes / rowBytes)));
    }

    /** What one thread needs to scan. It holds one vector while it decodes the next. */
    public long readerBytes() {
        return 1 + pageBytes + 2 * vectorBytes + columns * VECTOR_BYTES_PER_COLUMN;
    }

    /** The least that DuckDB needs to write a Parquet or CSV file on one thread. */
    public long writerBytes() {
        return (24 << 20) + 4L * columns * VECTOR_BYTES_PER_COLUMN + 8 * rowBytes;
    }

    /** The size of a full vector of these rows, such as a sort or a join produces. */
    public long fullVectorBytes() {
        return Split.VECTOR_ROWS * rowBytes;
    }

    /** How many threads can scan in half of that memory. At least one. */
    public int maxReaders(long memoryBytes) {
        return (int) Math.max(1, Math.min(Integer.MAX_VALUE, memoryBytes / 2 / readerBytes()));
    }
}
