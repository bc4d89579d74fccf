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
import java.util.stream.Stream;
import org.apache.arrow.flatbuf.Endianness;
import org.apache.arrow.flatbuf.Footer;
import org.apache.arrow.flatbuf.MessageHeader;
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
    private static final int PREFIX_BYTES = 8;

    private final FileChannel file;
    private final ReadChannel in;
    private final Schema schema;
    private final @Nullable Iterator<ArrowBlock> blocks;
    private boolean endsAbruptly;

    public IpcFile(Path path, Format format) throws IOException {
        file = FileChannel.open(path);
        in = new ReadChannel(file);
        try {
            if (format == Format.ARROW) {
                long end = file.size() - TRAILER_BYTES;
                int length = read(end, Integer.BYTES).getInt();
                Footer stored = Footer.getRootAsFooter(read(end - length, length));
                schema = schemaOf(path, stored.schema());
                ArrowFooter footer = new ArrowFooter(stored);
                blocks = Stream.concat(footer.getDictionaries().stream(), footer.getRecordBatches().stream())
                        .iterator();
            } else {
                MessageMetadataResult first = nextHeader();
                if (first == null || first.headerType() != MessageHeader.Schema) {
                    throw new IOException("it does not start with a schema");
                }
                schema = schemaOf(path, (org.apache.arrow.flatbuf.Schema)
                        first.getMessage().header(new org.apache.arrow.flatbuf.Schema()));
                blocks = null;
            }
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
        }
    }

    private static Schema schemaOf(Path path, org.apache.arrow.flatbuf.Schema stored) throws IOException {
        if (stored.endianness() != Endianness.Little) {
            throw new IOException("it is big-endian");
        }
        for (int i = 0; i < stored.fieldsLength(); i++) {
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

    /** As it is stored, where a dictionary-encoded field has the type of its values. */
    public Schema schema() {
        return schema;
    }

    /** Whether a stream ended between two messages with no end marker, which the format allows. */
    public boolean endsAbruptly() {
        return endsAbruptly;
    }

    long position() throws IOException {
        return file.position();
    }

    /** The next dictionary or record batch, which the caller closes, or null at the end. */
    @Nullable
    ArrowMessage next(BufferAllocator allocator) throws IOException {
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

    private @Nullable MessageMetadataResult nextHeader() throws IOException {
        long start = file.position();
        if (start == file.size()) {
            endsAbruptly = true;
            return null;
        }
        ByteBuffer prefix = read(start, PREFIX_BYTES);
        int length = prefix.getInt(prefix.getInt(0) == MessageSerializer.IPC_CONTINUATION_TOKEN ? Integer.BYTES : 0);
        checkWithin(start, length);
        if (length == 0 && start + PREFIX_BYTES < file.size()) {
            throw new IOException("it goes on after the end of its stream");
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
