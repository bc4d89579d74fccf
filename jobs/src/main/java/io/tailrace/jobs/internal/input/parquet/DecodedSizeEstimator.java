package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.InputFile;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.DictionaryPageHeader;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.SchemaElement;

/**
 * Estimates the memory that a Parquet file's rows take once decoded. The footer's uncompressed sizes are of encoded pages,
 * in which a few bits may stand for a large dictionary entry. An estimate only sizes buffers, and never changes a result.
 */
final class DecodedSizeEstimator {
    private static final int STRING_HEADER_BYTES = 16;

    /** Keeps the sums of a damaged footer's numbers from overflowing. */
    private static final double MAX_GROUP_BYTES = 1e12;

    /** A chunk that is this small even if every value is as long as its pages needs no closer look. */
    private static final long NEGLIGIBLE_BYTES = 1 << 20;

    private final InputFile file;
    private final List<SchemaElement> leaves;

    /** By column, the last dictionary that was looked at. */
    private final Map<Integer, Sample> samples = new HashMap<>();

    private record Sample(long chunkBytes, double entryBytes) {}

    DecodedSizeEstimator(InputFile file, FileMetaData footer) {
        this.file = file;
        leaves = footer.getSchema().stream().filter(SchemaElement::isSetType).toList();
    }

    long bytesOf(RowGroup group) {
        double bytes = 0;
        for (int column = 0; column < Math.min(leaves.size(), group.getColumnsSize()); column++) {
            ColumnMetaData chunk = group.getColumns().get(column).getMeta_data();
            if (chunk != null) {
                bytes += Math.max(
                        (double) chunk.getTotal_uncompressed_size(), chunk.getNum_values() * valueBytes(column, chunk));
            }
        }
        return (long) Math.max(0, Math.min(MAX_GROUP_BYTES, bytes));
    }

    private double valueBytes(int column, ColumnMetaData chunk) {
        return switch (leaves.get(column).getType()) {
            case BOOLEAN -> 1;
            case INT32, FLOAT -> 4;
            case INT64, INT96, DOUBLE -> 8;
            case FIXED_LEN_BYTE_ARRAY -> leaves.get(column).getType_length();
            case BYTE_ARRAY -> STRING_HEADER_BYTES + stringBytes(column, chunk);
        };
    }

    /** The mean length of a chunk's values. */
    private double stringBytes(int column, ColumnMetaData chunk) {
        double values = Math.max(1, chunk.getNum_values());
        if (chunk.isSetSize_statistics() && chunk.getSize_statistics().isSetUnencoded_byte_array_data_bytes()) {
            return chunk.getSize_statistics().getUnencoded_byte_array_data_bytes() / values;
        }
        long chunkBytes = chunk.getTotal_uncompressed_size();
        boolean hasDictionary = chunk.getEncodings().contains(Encoding.RLE_DICTIONARY)
                || chunk.getEncodings().contains(Encoding.PLAIN_DICTIONARY);
        if (!hasDictionary || values * chunkBytes < NEGLIGIBLE_BYTES) {
            return chunkBytes / values;
        }
        // Chunks of about one size are taken to be alike, so that planning reads few page headers.
        Sample sample = samples.get(column);
        if (sample == null || chunkBytes > 2 * sample.chunkBytes || chunkBytes < sample.chunkBytes / 2) {
            sample = new Sample(chunkBytes, entryBytes(chunk));
            samples.put(column, sample);
        }
        long nulls = chunk.isSetStatistics() ? chunk.getStatistics().getNull_count() : 0;
        return sample.entryBytes * (1 - nulls / values);
    }

    /** The mean length of the entries in a chunk's dictionary, from the header of its first page. */
    private double entryBytes(ColumnMetaData chunk) {
        try (FileChannel channel = file.channel()) {
            ParquetPageReader page = new ParquetPageReader(channel, ParquetChunk.of(chunk));
            DictionaryPageHeader dictionary = page.next() ? page.header().getDictionary_page_header() : null;
            return dictionary == null
                    ? 0
                    : page.header().getUncompressed_page_size() / Math.max(1.0, dictionary.getNum_values());
        } catch (JobException storeFailed) {
            throw storeFailed;
        } catch (IOException | RuntimeException damaged) {
            // The scan reports it, if the job reads this column.
            return 0;
        }
    }
}
