package io.tailrace.jobs.internal.output;

import com.github.luben.zstd.Zstd;
import io.tailrace.jobs.internal.input.parquet.FileRangeStream;
import io.tailrace.jobs.internal.input.parquet.ParquetChunk;
import io.tailrace.jobs.internal.input.parquet.ParquetFooter;
import io.tailrace.jobs.internal.input.parquet.ParquetPageReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.compressors.lz4.BlockLZ4CompressorOutputStream;
import org.apache.commons.compress.compressors.snappy.SnappyCompressorOutputStream;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.Util;

/**
 * Completes the dictionary pages of ENUM columns. DuckDB writes an empty string for each value that a row group does not
 * use, while Arrow's readers take a column's categories and their order from these pages.
 */
final class DictionaryPageRewriter {

    /** New pages by the offset of the page that they replace. */
    private final TreeMap<Long, Replacement> replacements = new TreeMap<>();

    /** @param shift how far the bytes after it move */
    private record Replacement(ByteArrayOutputStream page, long end, long shift) {}

    /**
     * Finds the incomplete pages, and changes the footer to describe the file that {@link #copy} will write.
     *
     * @param categories the values of each ENUM, by the name of its column
     */
    DictionaryPageRewriter(FileChannel file, FileMetaData footer, Map<String, List<String>> categories)
            throws IOException {
        for (RowGroup group : footer.getRow_groups()) {
            for (ColumnChunk chunk : group.getColumns()) {
                List<String> values =
                        categories.get(chunk.getMeta_data().getPath_in_schema().get(0));
                if (values != null) {
                    complete(file, group, chunk.getMeta_data(), plain(values));
                }
            }
        }
        footer.getRow_groups().forEach(group -> RowGroupOffsets.move(group, this::moved));
    }

    static boolean supports(String codec) {
        return !codec.equals("brotli");
    }

    boolean changesPages() {
        return !replacements.isEmpty();
    }

    private void complete(FileChannel file, RowGroup group, ColumnMetaData chunk, byte[] body) throws IOException {
        ParquetChunk location = ParquetChunk.of(chunk);
        ParquetPageReader page = new ParquetPageReader(file, location);
        if (!page.next() || page.header().getUncompressed_page_size() == body.length) {
            return;
        }
        PageHeader header = page.header();
        long end = page.end();
        long headerBytes = end - location.offset() - header.getCompressed_page_size();
        long uncompressedBytes = headerBytes + header.getUncompressed_page_size();
        byte[] compressed = compress(body, chunk.getCodec());
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        Util.writePageHeader(
                header.setUncompressed_page_size(body.length).setCompressed_page_size(compressed.length), bytes);
        long uncompressedGrowth = bytes.size() + body.length - uncompressedBytes;
        bytes.writeBytes(compressed);
        long growth = bytes.size() - (end - location.offset());
        replacements.put(location.offset(), new Replacement(bytes, end, moved(end) - end + growth));
        chunk.setTotal_compressed_size(chunk.getTotal_compressed_size() + growth);
        chunk.setTotal_uncompressed_size(chunk.getTotal_uncompressed_size() + uncompressedGrowth);
        group.setTotal_byte_size(group.getTotal_byte_size() + uncompressedGrowth);
        if (group.isSetTotal_compressed_size()) {
            group.setTotal_compressed_size(group.getTotal_compressed_size() + growth);
        }
    }

    private static byte[] plain(List<String> values) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (String value : values) {
            byte[] text = value.getBytes(StandardCharsets.UTF_8);
            bytes.writeBytes(ByteBuffer.allocate(Integer.BYTES)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putInt(text.length)
                    .array());
            bytes.writeBytes(text);
        }
        return bytes.toByteArray();
    }

    private static byte[] compress(byte[] body, CompressionCodec codec) throws IOException {
        if (codec == CompressionCodec.ZSTD) {
            return Zstd.compress(body);
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = switch (codec) {
            case UNCOMPRESSED -> bytes;
            case SNAPPY -> new SnappyCompressorOutputStream(bytes, body.length);
            case GZIP -> new GZIPOutputStream(bytes);
            case LZ4_RAW -> new BlockLZ4CompressorOutputStream(bytes);
            default -> throw new IllegalArgumentException("There is no encoder for " + codec + ".");
        }) {
            out.write(body);
        }
        return bytes.toByteArray();
    }

    private long moved(long offset) {
        Map.Entry<Long, Replacement> before = replacements.lowerEntry(offset);
        return before == null ? offset : offset + before.getValue().shift();
    }

    /** Writes all that comes before the footer, with the new pages. */
    void copy(FileChannel source, FileChannel target, Runnable keepAlive) throws IOException {
        long start = 0;
        for (Map.Entry<Long, Replacement> next : replacements.entrySet()) {
            FileRangeStream.copy(source, start, next.getKey(), target, keepAlive);
            next.getValue().page().writeTo(Channels.newOutputStream(target));
            start = next.getValue().end();
        }
        FileRangeStream.copy(source, start, ParquetFooter.offset(source), target, keepAlive);
    }
}
