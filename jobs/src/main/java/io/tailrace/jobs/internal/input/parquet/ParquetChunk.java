package io.tailrace.jobs.internal.input.parquet;

import java.util.Arrays;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.Statistics;

/**
 * A column chunk, in a small part of the memory that the footer's description of it takes.
 *
 * @param offset where its first page begins
 * @param values how many values it has, nulls included
 * @param nullCount what its statistics claim, or -1
 * @param boundsHash of the minimum and the maximum in its statistics, or 0
 */
public record ParquetChunk(
        long offset, long bytes, long values, long nullCount, int boundsHash, CompressionCodec codec) {
    public static ParquetChunk of(ColumnMetaData chunk) {
        // Some writers give 0 for a dictionary page that is not there.
        boolean hasDictionary = chunk.getDictionary_page_offset() >= 4;
        boolean hasCount = chunk.isSetStatistics() && chunk.getStatistics().isSetNull_count();
        return new ParquetChunk(
                hasDictionary ? chunk.getDictionary_page_offset() : chunk.getData_page_offset(),
                chunk.getTotal_compressed_size(),
                chunk.getNum_values(),
                hasCount ? chunk.getStatistics().getNull_count() : -1,
                chunk.isSetStatistics() ? boundsHash(chunk.getStatistics()) : 0,
                chunk.getCodec());
    }

    private static int boundsHash(Statistics statistics) {
        return 31 * Arrays.hashCode(statistics.getMin_value()) + Arrays.hashCode(statistics.getMax_value());
    }

    boolean claimsOnlyNulls() {
        return nullCount == values;
    }
}
