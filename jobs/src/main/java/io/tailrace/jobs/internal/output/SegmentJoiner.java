package io.tailrace.jobs.internal.output;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.input.parquet.ParquetFooter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.Util;
import org.jspecify.annotations.Nullable;

/**
 * Makes one file of several with the same columns, and decodes none. Lines of text and gzip's members simply follow each
 * other. Parquet's row groups do too, under one footer that has their new offsets.
 */
final class SegmentJoiner {
    private static final byte[] MAGIC = "PAR1".getBytes(US_ASCII);
    private static final int BUFFER_BYTES = 256 << 10;

    private final WritableByteChannel out;
    private final boolean parquet;
    private final Runnable keepAlive;
    private @Nullable FileMetaData footer;
    private long footerBytes;
    private long position;
    private long rows;

    SegmentJoiner(WritableByteChannel out, Format format, Runnable keepAlive) {
        this.out = out;
        this.parquet = format == Format.PARQUET;
        this.keepAlive = keepAlive;
    }

    void append(Path segment, long segmentRows) throws IOException {
        try (FileChannel in = FileChannel.open(segment);
                out) {
            long start = parquet && position > 0 ? MAGIC.length : 0;
            long end = parquet ? ParquetFooter.offset(in) : in.size();
            if (parquet) {
                merge(ParquetFooter.readWhole(in), position - start);
                footerBytes += in.size() - end;
            }
            ByteBuffer buffer = ByteBuffer.allocate((int) Math.min(BUFFER_BYTES, end - start));
            for (long at = start; at < end; at += buffer.limit()) {
                keepAlive.run();
                if (in.read(buffer.clear().limit((int) Math.min(buffer.capacity(), end - at)), at) < 0) {
                    throw PartFileVerifier.incomplete(segment);
                }
                write(buffer.flip());
            }
        }
        rows += segmentRows;
    }

    private void merge(FileMetaData next, long shift) throws IOException {
        if (footer == null) {
            footer = next;
            return;
        }
        if (!next.getSchema().equals(footer.getSchema())) {
            throw new IOException("DuckDB gave the row groups of one file different schemas");
        }
        // What differs, such as the bounds of geometries, is true of one segment only.
        if (footer.isSetKey_value_metadata()) {
            footer.getKey_value_metadata()
                    .retainAll(Objects.requireNonNullElse(next.getKey_value_metadata(), List.of()));
        }
        for (RowGroup group : next.getRow_groups()) {
            RowGroupOffsets.move(group, offset -> offset == 0 ? 0 : offset + shift);
            group.unsetOrdinal();
            footer.addToRow_groups(group);
        }
        footer.setNum_rows(footer.getNum_rows() + next.getNum_rows());
    }

    /** At least the size that the file would have if it ended now. */
    long bytesIfFinished() {
        return position + footerBytes;
    }

    long rows() {
        return rows;
    }

    /** Returns the file's size. */
    long finish() throws IOException {
        if (footer != null) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            Util.writeFileMetaData(footer, bytes);
            try (out) {
                write(ByteBuffer.allocate(bytes.size() + Integer.BYTES + MAGIC.length)
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .put(bytes.toByteArray())
                        .putInt(bytes.size())
                        .put(MAGIC)
                        .flip());
            }
        }
        return position;
    }

    private void write(ByteBuffer bytes) throws IOException {
        while (bytes.hasRemaining()) {
            position += out.write(bytes);
        }
    }
}
