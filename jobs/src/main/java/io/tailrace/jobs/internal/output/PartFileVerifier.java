package io.tailrace.jobs.internal.output;

import io.tailrace.jobs.internal.input.parquet.ParquetChunk;
import io.tailrace.jobs.internal.input.parquet.ParquetFooter;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.Util;

/**
 * Checks that a file which DuckDB wrote is complete. Its COPY ignores an error from {@code close}, which is where NFS
 * reports a full quota. {@code RETURN_STATS} would give the size, but not for CSV, and it makes a small Parquet file
 * take half as long again.
 */
final class PartFileVerifier {

    private static final int MAGIC_BYTES = 4;

    private static final int BUFFER_BYTES = 64 << 10;

    private PartFileVerifier() {}

    /** Returns the file's size. It must end in a footer that has the rows, and accounts for every byte before it. */
    static long verifyParquet(Path file, long rows) throws IOException {
        try (FileChannel channel = FileChannel.open(file)) {
            // A footer can be larger than the heap should hold, so each row group is dropped once it is read.
            long[] dataEnd = {MAGIC_BYTES};
            FileMetaData footer = new FileMetaData() {
                @Override
                public void addToRow_groups(RowGroup group) {
                    group.getColumns().forEach(chunk -> dataEnd[0] = Math.max(dataEnd[0], end(chunk)));
                }
            };
            long footerAt;
            try {
                footerAt = ParquetFooter.offset(channel);
                InputStream in = new BufferedInputStream(Channels.newInputStream(channel.position(footerAt)));
                Util.readFileMetaData(in, new Util.DefaultFileMetaDataConsumer(footer));
            } catch (IOException | RuntimeException e) {
                throw new IOException(incomplete(file).getMessage(), e);
            }
            if (footer.getNum_rows() != rows || dataEnd[0] != footerAt) {
                throw incomplete(file);
            }
            return channel.size();
        }
    }

    /** Where the chunk's pages, Bloom filter and page indexes end. */
    private static long end(ColumnChunk chunk) {
        ColumnMetaData column = chunk.getMeta_data();
        ParquetChunk pages = ParquetChunk.of(column);
        return Math.max(
                Math.max(
                        pages.offset() + pages.bytes(),
                        column.getBloom_filter_offset() + column.getBloom_filter_length()),
                Math.max(
                        chunk.getColumn_index_offset() + chunk.getColumn_index_length(),
                        chunk.getOffset_index_offset() + chunk.getOffset_index_length()));
    }

    /**
     * The file must have so many line ends, in CSV outside quotes, and gzip's checksum must hold. A CSV
     * parser would accept a last record that is cut, and take several times as long.
     */
    static void verifyText(Path file, boolean csv, boolean gzip, long lines, Runnable keepAlive) throws IOException {
        long records = 0;
        boolean quoted = false;
        byte[] buffer = new byte[BUFFER_BYTES];
        try (InputStream raw = Files.newInputStream(file);
                InputStream in = gzip ? new GZIPInputStream(raw, BUFFER_BYTES) : raw) {
            for (int length = in.read(buffer); length >= 0; length = in.read(buffer)) {
                keepAlive.run();
                for (int i = 0; i < length; i++) {
                    if (csv && buffer[i] == '"') {
                        quoted = !quoted;
                    } else if (buffer[i] == '\n' && !quoted) {
                        records++;
                    }
                }
            }
        } catch (EOFException | ZipException e) {
            throw incomplete(file);
        }
        if (records != lines) {
            throw incomplete(file);
        }
    }

    static IOException incomplete(Path file) {
        return new IOException(file.getFileName() + " was not stored in full");
    }
}
