package io.tailrace.jobs.internal.input.parquet;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import io.tailrace.jobs.JobException;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.apache.commons.compress.compressors.lz4.BlockLZ4CompressorInputStream;
import org.apache.commons.compress.compressors.snappy.SnappyCompressorInputStream;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.Statistics;
import org.jspecify.annotations.Nullable;
import shaded.parquet.org.apache.thrift.TException;

/** Steps through the pages of a column chunk. It reads a page's body only on request, and only as far as it is consumed. */
public final class ParquetPageReader {
    private static final int PEEK_BYTES = 512;
    private static final int BULK_BYTES = 64 << 10;

    /** Snappy's compressors work on blocks of this size, so no copy reaches further back. */
    static final int FULL_WINDOW_BYTES = 64 << 10;

    private final FileChannel channel;
    private final ParquetChunk chunk;
    private final long fileBytes;
    private PageHeader header = new PageHeader();
    private long start;
    private long bodyStart;
    private long valuesRead;

    public ParquetPageReader(FileChannel channel, ParquetChunk chunk) throws IOException {
        this.channel = channel;
        this.chunk = chunk;
        fileBytes = channel.size();
        bodyStart = chunk.offset();
    }

    /** Moves to the next page, or returns false if the chunk's values are all in earlier ones. */
    public boolean next() throws IOException {
        valuesRead += values();
        if (valuesRead >= chunk.values()) {
            return false;
        }
        start = end();
        header = new PageHeader();
        FileRangeStream bytes = new FileRangeStream(channel, start, fileBytes, PEEK_BYTES);
        try {
            header.read(ParquetFooter.protocol(bytes));
        } catch (JobException storeFailed) {
            throw storeFailed;
        } catch (TException | RuntimeException | StackOverflowError e) {
            throw new IOException("the page header at byte " + start + " is damaged");
        }
        bodyStart = bytes.position();
        if (end() < bodyStart || end() > fileBytes || values() < 0) {
            throw new IOException("the page header at byte " + start + " is damaged");
        }
        return true;
    }

    public PageHeader header() {
        return header;
    }

    long start() {
        return start;
    }

    long headerBytes() {
        return bodyStart - start;
    }

    public long end() {
        return bodyStart + header.getCompressed_page_size();
    }

    /** How many values a data page has, nulls included. Other pages have none. */
    int values() {
        if (header.isSetData_page_header_v2()) {
            return header.getData_page_header_v2().getNum_values();
        }
        return header.isSetData_page_header() ? header.getData_page_header().getNum_values() : 0;
    }

    /** A data page's statistics, if it has any. */
    @Nullable
    Statistics statistics() {
        if (header.isSetData_page_header_v2()) {
            return header.getData_page_header_v2().getStatistics();
        }
        return header.isSetData_page_header() ? header.getData_page_header().getStatistics() : null;
    }

    boolean isDictionaryEncoded() {
        Encoding encoding = header.isSetData_page_header_v2()
                ? header.getData_page_header_v2().getEncoding()
                : header.isSetData_page_header() ? header.getData_page_header().getEncoding() : null;
        return encoding == Encoding.RLE_DICTIONARY || encoding == Encoding.PLAIN_DICTIONARY;
    }

    /** Whether the body has a checksum: the header's, or failing that gzip's own. */
    boolean hasChecksum() {
        return header.isSetCrc() || chunk.codec() == CompressionCodec.GZIP;
    }

    void verifyChecksum() throws IOException {
        DataPageHeaderV2 v2 = header.getData_page_header_v2();
        long compressedStart = bodyStart
                + (v2 == null ? 0L : v2.getRepetition_levels_byte_length() + v2.getDefinition_levels_byte_length());
        String mismatch = "the page at byte " + start + " does not match its checksum";
        if (header.isSetCrc()) {
            CRC32 checksum = new CRC32();
            new CheckedInputStream(body(bodyStart, BULK_BYTES), checksum).transferTo(OutputStream.nullOutputStream());
            if ((int) checksum.getValue() != header.getCrc()) {
                throw new IOException(mismatch);
            }
        } else if (hasChecksum() && compressedStart < end() && (v2 == null || v2.isIs_compressed())) {
            try (InputStream in = new GZIPInputStream(body(compressedStart, BULK_BYTES), 8 << 10)) {
                in.transferTo(OutputStream.nullOutputStream());
            } catch (ZipException | EOFException e) {
                throw new IOException(mismatch);
            }
        }
    }

    /** The body after decompression. Of a version 2 data page, only the levels at its start can be read from this. */
    public InputStream open() throws IOException {
        return open(FULL_WINDOW_BYTES);
    }

    /** Like {@link #open()}, but a read fails where Snappy copies from further back than {@code windowBytes}. */
    InputStream open(int windowBytes) throws IOException {
        InputStream body = body(bodyStart, PEEK_BYTES);
        return switch (header.isSetData_page_header_v2() ? CompressionCodec.UNCOMPRESSED : chunk.codec()) {
            case UNCOMPRESSED -> body;
            case SNAPPY -> new SnappyCompressorInputStream(body, windowBytes);
            case GZIP -> new GZIPInputStream(body);
            case LZ4_RAW -> new BlockLZ4CompressorInputStream(body);
            case ZSTD -> new ZstdInputStreamNoFinalizer(body(bodyStart, BULK_BYTES));
            default -> throw new IOException("there is no decoder for " + chunk.codec());
        };
    }

    private InputStream body(long from, int bufferBytes) {
        return new FileRangeStream(channel, from, end(), (int) Math.max(1, Math.min(bufferBytes, end() - from)));
    }
}
