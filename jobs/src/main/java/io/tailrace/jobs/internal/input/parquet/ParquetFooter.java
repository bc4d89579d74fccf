package io.tailrace.jobs.internal.input.parquet;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.Util;

/**
 * Reads a Parquet file's footer. DuckDB's {@code parquet_metadata} formats every statistic of every column on the way,
 * and so takes longer than many a query.
 */
final class ParquetFooter {
    private static final ByteBuffer MAGIC = US_ASCII.encode("PAR1");
    private static final int TRAILER_BYTES = 8;

    private ParquetFooter() {}

    /** A split for each row group, in order. Refuses a file whose footer cannot be read. */
    static List<Split> rowGroups(InputFile file) {
        List<Split> groups = new ArrayList<>();
        long firstRow = 0;
        for (RowGroup group : read(file).getRow_groups()) {
            long bytes = 0;
            long uncompressedBytes = 0;
            for (ColumnChunk chunk : group.getColumns()) {
                if (chunk.isSetMeta_data()) {
                    bytes += chunk.getMeta_data().getTotal_compressed_size();
                    uncompressedBytes += chunk.getMeta_data().getTotal_uncompressed_size();
                }
            }
            if (group.getNum_rows() < 0 || bytes < 0 || firstRow + group.getNum_rows() < 0) {
                throw damaged(file);
            }
            groups.add(new Split(file, firstRow, group.getNum_rows(), bytes, uncompressedBytes, false));
            firstRow += group.getNum_rows();
        }
        return groups;
    }

    private static FileMetaData read(InputFile file) {
        byte[] footer = load(file);
        try {
            return Util.readFileMetaData(new ByteArrayInputStream(footer));
        } catch (IOException | RuntimeException | StackOverflowError e) {
            throw damaged(file);
        }
    }

    private static byte[] load(InputFile file) {
        try (RandomAccessFile in = new RandomAccessFile(file.path().toFile(), "r")) {
            long end = in.length() - TRAILER_BYTES;
            ByteBuffer trailer = ByteBuffer.allocate(TRAILER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
            if (end > 0) {
                in.seek(end);
                in.readFully(trailer.array());
            }
            int length = trailer.getInt();
            if (!trailer.equals(MAGIC)) {
                throw new IOException("it does not end with a Parquet footer");
            }
            if (length <= 0 || length > end) {
                throw damaged(file);
            }
            byte[] footer = new byte[length];
            in.seek(end - length);
            in.readFully(footer);
            return footer;
        } catch (IOException e) {
            throw InputFile.unreadable(file.path(), e);
        }
    }

    private static JobException damaged(InputFile file) {
        return InputFile.unreadable(file.path(), new IOException("its Parquet footer is damaged"));
    }
}
