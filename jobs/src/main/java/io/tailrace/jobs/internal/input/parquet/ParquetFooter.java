package io.tailrace.jobs.internal.input.parquet;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.SPARSE;
import static java.nio.file.StandardOpenOption.WRITE;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.KeyValue;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Util;
import org.apache.parquet.format.event.Consumers;
import org.apache.parquet.format.event.EventBasedThriftReader;
import org.apache.parquet.format.event.TypedConsumer;
import org.jspecify.annotations.Nullable;
import shaded.parquet.org.apache.thrift.TException;
import shaded.parquet.org.apache.thrift.protocol.TCompactProtocol;
import shaded.parquet.org.apache.thrift.protocol.TProtocol;
import shaded.parquet.org.apache.thrift.transport.TIOStreamTransport;

/**
 * What a Parquet file's footer says. DuckDB's {@code parquet_metadata} formats every statistic of every column, and so
 * takes longer than many queries.
 *
 * @param schema the schema's elements, depth first
 * @param metadata the key-value metadata
 * @param rowGroups a split for each row group, in order
 */
public record ParquetFooter(List<SchemaElement> schema, Map<String, String> metadata, List<Split> rowGroups) {
    private static final byte[] MAGIC = "PAR1".getBytes(US_ASCII);
    private static final int TRAILER_BYTES = 8;
    private static final int BUFFER_BYTES = 16 << 10;
    private static final int MAX_STRING_BYTES = 32 << 20;
    private static final int MAX_LIST_LENGTH = 1 << 20;

    /** Refuses a file whose footer cannot be read. */
    static ParquetFooter read(InputFile file) {
        List<Split> groups = new ArrayList<>();
        FileMetaData footer = stream(file, start -> {
            DecodedSizeEstimator sizes = new DecodedSizeEstimator(file, start);
            return group -> groups.add(split(file, group, groups, sizes.bytesOf(group)));
        });
        Map<String, String> metadata = new LinkedHashMap<>();
        footer.getKey_value_metadata()
                .forEach(entry -> metadata.put(entry.getKey(), Objects.requireNonNullElse(entry.getValue(), "")));
        return new ParquetFooter(footer.getSchema(), metadata, groups);
    }

    private static Split split(InputFile file, RowGroup group, List<Split> earlier, long decodedBytes) {
        Split last = earlier.isEmpty() ? null : earlier.get(earlier.size() - 1);
        long firstRow = last == null ? 0 : last.firstRow() + last.rows();
        long bytes = 0;
        for (ColumnChunk chunk : group.getColumns()) {
            bytes += chunk.isSetMeta_data() ? chunk.getMeta_data().getTotal_compressed_size() : 0;
        }
        if (group.getNum_rows() < 0 || bytes < 0 || firstRow + group.getNum_rows() < 0) {
            throw damaged(file);
        }
        return new Split(file, firstRow, group.getNum_rows(), bytes, decodedBytes, false);
    }

    /** The column chunks of each row group. */
    static List<List<ParquetChunk>> readChunks(InputFile file) {
        List<List<ParquetChunk>> groups = new ArrayList<>();
        var unused = stream(
                file,
                start -> group -> groups.add(group.getColumns().stream()
                        .map(chunk -> ParquetChunk.of(chunk.getMeta_data()))
                        .toList()));
        return groups;
    }

    /**
     * The footer of a file that has only these row groups, and no statistics but minimums and maximums.
     *
     * @param names gives each top-level column another name, by its index
     */
    static FileMetaData readPart(InputFile file, BitSet wanted, @Nullable IntFunction<String> names) {
        List<RowGroup> groups = new ArrayList<>();
        AtomicInteger index = new AtomicInteger();
        FileMetaData footer = stream(file, start -> group -> {
            if (wanted.get(index.getAndIncrement())) {
                keepOnlyBounds(group);
                groups.add(group);
            }
        });
        if (groups.size() != wanted.cardinality()) {
            throw damaged(file);
        }
        if (names != null) {
            int column = 0;
            for (ParquetNode node : ParquetNode.columns(footer.getSchema(), file)) {
                node.rename(names.apply(column++));
            }
        }
        return footer.setVersion(1)
                .setRow_groups(groups)
                .setNum_rows(groups.stream().mapToLong(RowGroup::getNum_rows).sum());
    }

    /** Drops the null counts, and the indexes and filters that lie outside the chunks. */
    static void keepOnlyBounds(RowGroup group) {
        for (ColumnChunk chunk : group.getColumns()) {
            chunk.unsetColumn_index_offset();
            chunk.unsetOffset_index_offset();
            chunk.getMeta_data().unsetBloom_filter_offset();
            if (chunk.getMeta_data().isSetStatistics()) {
                chunk.getMeta_data().getStatistics().unsetNull_count();
            }
        }
    }

    /** Creates a sparse Parquet file that holds only this footer, at that offset or right after the magic bytes. */
    static void writeAlone(FileMetaData footer, Path path, long offset) throws IOException {
        try (FileChannel target = FileChannel.open(path, CREATE_NEW, SPARSE, WRITE)) {
            Channels.newOutputStream(target).write(MAGIC);
            write(footer, target.position(Math.max(offset, MAGIC.length)));
        }
    }

    /**
     * Reads the schema and the metadata, and holds only one row group at a time: a wide file's take hundreds of megabytes.
     *
     * @param rowGroups is given the footer once that has its schema, and returns what consumes the row groups
     */
    private static FileMetaData stream(InputFile file, Function<FileMetaData, Consumer<RowGroup>> rowGroups) {
        FileMetaData footer = new FileMetaData().setKey_value_metadata(List.of());
        List<Consumer<RowGroup>> consumer = new ArrayList<>();
        Consumers.DelegatingFieldConsumer fields = Consumers.fieldConsumer()
                .onField(FileMetaData._Fields.SCHEMA, Consumers.listOf(SchemaElement.class, schema -> {
                    schema.forEach(ParquetFooter::dropUnknownAnnotation);
                    consumer.add(rowGroups.apply(footer.setSchema(schema)));
                }))
                .onField(
                        FileMetaData._Fields.ROW_GROUPS,
                        Consumers.listElementsOf(Consumers.struct(
                                RowGroup.class, group -> consumer.get(0).accept(group))))
                .onField(FileMetaData._Fields.CREATED_BY, new TypedConsumer.StringConsumer() {
                    @Override
                    public void consume(String writer) {
                        footer.setCreated_by(writer);
                    }
                })
                .onField(
                        FileMetaData._Fields.KEY_VALUE_METADATA,
                        Consumers.listOf(KeyValue.class, footer::setKey_value_metadata));
        try (FileChannel channel = file.channel()) {
            FileRangeStream bytes = open(channel);
            if (file.isRemote()) {
                file.remote().keepTail(bytes.available() + TRAILER_BYTES);
            }
            try {
                new EventBasedThriftReader(protocol(bytes)).readStruct(fields);
            } catch (JobException e) {
                throw e;
            } catch (TException | RuntimeException | StackOverflowError e) {
                throw damaged(file);
            }
        } catch (IOException e) {
            throw InputFile.unreadable(file, e);
        }
        if (footer.getSchemaSize() == 0) {
            throw damaged(file);
        }
        return footer;
    }

    /** A logical type that is newer than the library can be neither compared nor written. */
    private static void dropUnknownAnnotation(SchemaElement element) {
        if (element.isSetLogicalType() && !element.getLogicalType().isSet()) {
            element.unsetLogicalType();
        }
    }

    /** All of the footer, for a caller that will change it and write it back. */
    public static FileMetaData readWhole(FileChannel channel) throws IOException {
        FileMetaData footer = new FileMetaData();
        try {
            footer.read(protocol(open(channel)));
        } catch (TException e) {
            throw new IOException("its Parquet footer is damaged", e);
        }
        footer.getSchema().forEach(ParquetFooter::dropUnknownAnnotation);
        return footer;
    }

    /** Writes the footer at the channel's position, and ends the file there. */
    public static void write(FileMetaData footer, FileChannel channel) throws IOException {
        long start = channel.position();
        OutputStream out = new BufferedOutputStream(Channels.newOutputStream(channel));
        Util.writeFileMetaData(footer, out);
        out.flush();
        out.write(ByteBuffer.allocate(TRAILER_BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(Math.toIntExact(channel.position() - start))
                .put(MAGIC)
                .array());
        out.flush();
        channel.truncate(channel.position());
    }

    /** Where the footer begins. */
    public static long offset(FileChannel channel) throws IOException {
        return open(channel).position();
    }

    private static FileRangeStream open(FileChannel channel) throws IOException {
        long end = channel.size() - TRAILER_BYTES;
        ByteBuffer trailer = ByteBuffer.allocate(TRAILER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        channel.read(trailer, Math.max(0, end));
        int length = trailer.clear().getInt();
        if (!trailer.equals(ByteBuffer.wrap(MAGIC))) {
            throw new IOException("it does not end with a Parquet footer");
        }
        if (length <= 0 || length > end) {
            throw new IOException("its Parquet footer is damaged");
        }
        return new FileRangeStream(channel, end - length, end, BUFFER_BYTES);
    }

    /** The readers in {@link Util} allocate a list of whatever length a damaged file gives, so this one has limits. */
    static TProtocol protocol(FileRangeStream bytes) throws TException {
        return new TCompactProtocol(
                new TIOStreamTransport(bytes),
                Math.min(MAX_STRING_BYTES, bytes.available()),
                Math.min(MAX_LIST_LENGTH, bytes.available()));
    }

    static JobException damaged(Object file) {
        return InputFile.unreadable(file, new IOException("its Parquet footer is damaged"));
    }
}
