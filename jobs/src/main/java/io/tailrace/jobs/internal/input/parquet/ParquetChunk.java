package io.tailrace.jobs.internal.input.parquet;

import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.CompressionCodec;

/**
 * A column chunk, in a small part of the memory that the footer's description of it takes.
 *
 * @param offset where its first page begins
 * @param values how many values it has, nulls included
 * @param nullCount what its statistics claim, or -1
 */
public record ParquetChunk(long offset, long bytes, long values, long nullCount, CompressionCodec codec) {
    public static ParquetChunk of(ColumnMetaData chunk) {
        // Some writers give 0 for a dictionary page that is not there.
        boolean hasDictionary = chunk.getDictionary_page_offset() >= 4;
        boolean hasCount = chunk.isSetStatistics() && chunk.getStatistics().isSetNull_count();
        return new ParquetChunk(
                hasDictionary ? chunk.getDictionary_page_offset() : chunk.getData_page_offset(),
                chunk.getTotal_compressed_size(),
                chunk.getNum_values(),
                hasCount ? chunk.getStatistics().getNull_count() : -1,
                chunk.getCodec());
    }

    boolean claimsOnlyNulls() {
        return nullCount == values;
    }
}
