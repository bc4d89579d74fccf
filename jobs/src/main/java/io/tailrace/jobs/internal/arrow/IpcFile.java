package io.tailrace.jobs.internal.arrow;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.flatbuf.DictionaryBatch;
import org.apache.arrow.flatbuf.Endianness;
import org.apache.arrow.flatbuf.Footer;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ReadChannel;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.ArrowFooter;
import org.apache.arrow.vector.ipc.message.ArrowMessage;
import org.apache.arrow.vector.ipc.message.MessageMetadataResult;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** The schema and the messages of an Arrow IPC file or stream. A length is checked against the file before it is used. */
public final class IpcFile implements Closeable {
    private static final int TRAILER_BYTES = 10;

    /** The exchange's limits, checked here before Arrow's recursive code sees the schema. */
    private static final int MAX_DEPTH = 64;

    private static final int MAX_FIELDS = 65_536;

    private final FileChannel file;
    private final ReadChannel in;
    private final Schema schema;
    private final List<ArrowBlock> dictionaries;
    private final List<ArrowBlock> batches;
    private @Nullable Iterator<ArrowBlock> blocks;
    private boolean lacksEndMarker;

    public IpcFile(Path path, Format format) throws IOException {
        this(FileChannel.open(path), path.toString(), format);
    }

    /** Takes ownership of the channel. Messages call it {@code path}. */
    public IpcFile(FileChannel channel, String path, Format format) throws IOException {
        file = channel;
        in = new ReadChannel(file);
        try {
            if (format == Format.ARROW) {
                long end = file.size() - TRAILER_BYTES;
                int length = read(end, Integer.BYTES).getInt();
                Footer stored = Footer.getRootAsFooter(read(end - length, length));
                schema = schemaOf(path, stored.schema());
                ArrowFooter footer = new ArrowFooter(stored);
                dictionaries = footer.getDictionaries();
                batches = footer.getRecordBatches();
                blocks = Stream.concat(dictionaries.stream(), batches.stream()).iterator();
            } else {
                MessageMetadataResult first = nextHeader();
                if (first == null || first.headerType() != MessageHeader.Schema) {
                    throw new IOException("it does not start with a schema");
                }
                schema = schemaOf(path, (org.apache.arrow.flatbuf.Schema)
                        first.getMessage().header(new org.apache.arrow.flatbuf.Schema()));
                dictionaries = List.of();
                batches = List.of();
            }
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
        }
    }

    private static Schema schemaOf(String path, org.apache.arrow.flatbuf.Schema stored) throws IOException {
        if (stored.endianness() != Endianness.Little) {
            throw new IOException("it is big-endian");
        }
        int fields = 0;
        for (int i = 0; i < stored.fieldsLength(); i++) {
            fields = countFields(stored.fields(i), 1, fields);
            if (fields > MAX_FIELDS) {
                throw JobException.refused("Column '" + stored.fields(i).name() + "' of " + path
                        + " takes the schema past its limits of " + MAX_DEPTH + " levels and " + MAX_FIELDS
                        + " fields: flatten it, or leave it out.");
            }
            try {
                var unused = Field.convertField(stored.fields(i));
            } catch (IllegalArgumentException | UnsupportedOperationException e) {
                throw JobException.refused(
                        "Column '" + stored.fields(i).name() + "' of " + path
                                + " has a type that Arrow Java cannot read (" + JobErrors.reason(e)
                                + "): cast it, or save the file as Parquet.",
                        e);
            }
        }
        return Schema.convertSchema(stored);
    }

    /** Adds the field and its descendants to the count, which ends above {@link #MAX_FIELDS} if either limit is passed. */
    private static int countFields(org.apache.arrow.flatbuf.Field field, int depth, int before) {
        int count = depth > MAX_DEPTH ? MAX_FIELDS + 1 : before + 1;
        for (int i = 0; i < field.childrenLength() && count <= MAX_FIELDS; i++) {
            count = countFields(field.children(i), depth + 1, count);
        }
        return count;
    }

    /** As it is stored, where a dictionary-encoded field has the type of its values. */
    public Schema schema() {
        return schema;
    }

    /** Where a file's record batches start, in ascending order. A stream does not say. */
    public LongStream batchOffsets() {
        return batches.stream().mapToLong(ArrowBlock::getOffset).sorted();
    }

    /** The stored size of a file's dictionaries. */
    public long dictionaryBytes() {
        return dictionaries.stream().mapToLong(ArrowBlock::getBodyLength).sum();
    }

    /** Starts a file again, with all its dictionaries and the record batches whose offsets pass the test. */
    public void keepBatches(LongPredicate offsets) {
        blocks = Stream.concat(dictionaries.stream(), batches.stream().filter(block -> offsets.test(block.getOffset())))
                .iterator();
    }

    /** Whether a stream ended between two messages with no end marker, which the format allows. */
    public boolean lacksEndMarker() {
        return lacksEndMarker;
    }

    long position() throws IOException {
        return file.position();
    }

    /** The next dictionary or record batch, which the caller closes, or null at the end. */
    @Nullable
    ArrowMessage next(BufferAllocator allocator) throws IOException {
        MessageMetadataResult header = nextBatchHeader();
        if (header == null) {
            return null;
        }
        ArrowBuf body = MessageSerializer.readMessageBody(in, header.getMessageBodyLength(), allocator);
        try {
            return header.headerType() == MessageHeader.RecordBatch
                    ? MessageSerializer.deserializeRecordBatch(header, body)
                    : MessageSerializer.deserializeDictionaryBatch(header, body);
        } catch (IOException | RuntimeException e) {
            body.close();
            throw e;
        }
    }

    /**
     * Uncompressed sizes.
     *
     * @param bytes of a record batch and its dictionaries
     * @param rowBytes of its mean row, with the mean entry of the dictionary whose entries are largest
     */
    public record BatchSize(long bytes, long rowBytes) {}

    /** Measures the first record batch from its headers, and skips it. */
    public BatchSize measureFirstBatch() throws IOException {
        long dictionaryBytes = 0;
        long entryBytes = 0;
        for (MessageMetadataResult header = nextBatchHeader(); header != null; header = nextBatchHeader()) {
            boolean isRows = header.headerType() == MessageHeader.RecordBatch;
            RecordBatch batch = isRows
                    ? (RecordBatch) header.getMessage().header(new RecordBatch())
                    : ((DictionaryBatch) header.getMessage().header(new DictionaryBatch())).data();
            long bytes = 0;
            for (int i = 0; i < batch.buffersLength(); i++) {
                long length = batch.buffers(i).length();
                if (batch.compression() != null && length >= Long.BYTES) {
                    long start = file.position() + batch.buffers(i).offset();
                    length = Math.max(length, read(start, Long.BYTES).getLong());
                }
                bytes += Math.max(0, Math.min(Integer.MAX_VALUE, length));
            }
            long rowBytes = bytes / Math.max(1, batch.length());
            if (isRows) {
                return new BatchSize(dictionaryBytes + bytes, entryBytes + rowBytes);
            }
            dictionaryBytes += bytes;
            entryBytes = Math.max(entryBytes, rowBytes);
            file.position(file.position() + header.getMessageBodyLength());
        }
        return new BatchSize(dictionaryBytes, entryBytes);
    }

    /** Leaves the file at the start of the batch's body. */
    private @Nullable MessageMetadataResult nextBatchHeader() throws IOException {
        if (blocks != null) {
            if (!blocks.hasNext()) {
                return null;
            }
            file.position(blocks.next().getOffset());
        }
        MessageMetadataResult header = nextHeader();
        if (header == null && blocks == null) {
            return null;
        }
        if (header == null
                || (header.headerType() != MessageHeader.RecordBatch
                        && header.headerType() != MessageHeader.DictionaryBatch)) {
            throw new IOException("it has something else where a batch should be");
        }
        checkWithin(file.position(), header.getMessageBodyLength());
        return header;
    }

    private @Nullable MessageMetadataResult nextHeader() throws IOException {
        long start = file.position();
        if (start == file.size()) {
            lacksEndMarker = true;
            return null;
        }
        // Before Arrow 0.15 a message began with its length, with no continuation token.
        boolean hasToken = read(start, Integer.BYTES).getInt() == MessageSerializer.IPC_CONTINUATION_TOKEN;
        long lengthAt = hasToken ? start + Integer.BYTES : start;
        int length = read(lengthAt, Integer.BYTES).getInt();
        checkWithin(lengthAt + Integer.BYTES, length);
        if (length == 0 && start + Long.BYTES < file.size()) {
            throw new IOException("it has data after the end of its stream");
        }
        return MessageSerializer.readMessage(in);
    }

    private ByteBuffer read(long start, int length) throws IOException {
        checkWithin(start, length);
        ByteBuffer bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
        while (bytes.hasRemaining()) {
            if (file.read(bytes, start + bytes.position()) < 0) {
                throw new EOFException("it is truncated");
            }
        }
        return bytes.flip();
    }

    private void checkWithin(long start, long length) throws IOException {
        if (start < 0 || length < 0 || length > file.size() - start) {
            throw new EOFException("it is truncated");
        }
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
