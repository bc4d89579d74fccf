package io.tailrace.jobs.internal.arrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.compression.CompressionCodec;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.ArrowDictionaryBatch;
import org.apache.arrow.vector.ipc.message.ArrowFooter;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Writes an Arrow IPC file or stream with exactly the schema given, from batches that each bring dictionaries of their
 * own. A stream gets each dictionary that differs from the last. A file can hold only one for each id, so it gets their
 * union, at its end.
 */
public final class IpcWriter implements AutoCloseable {
    private static final byte[] MAGIC = "ARROW1".getBytes(UTF_8);

    private static final long FOOTER_BYTES_PER_BATCH = 24;

    private final Schema schema;
    private final CompressionCodec codec;
    private final Listener listener;
    private final @Nullable DictionaryUnifier unifier;
    private final WriteChannel out;
    private final List<ArrowBlock> batches = new ArrayList<>();
    private byte[] lastDictionaries = new byte[0];
    private long rows;

    /** Receives the progress and the failures of the writing. */
    public interface Listener {
        default void wrote(int rows) {}

        /** Gives the size that the file must have. */
        default void finished(long rows, long bytes) {}

        /** What to throw when the file cannot be written. */
        JobException failed(IOException cause);
    }

    /** Takes the schema as in an IPC message, where a dictionary-encoded field has the type of its values */
    public IpcWriter(
            Path path, Format format, String codec, Schema schema, BufferAllocator allocator, Listener listener) {
        this(create(path, listener), format, codec, schema, allocator, listener);
    }

    /** Closes the channel after each batch, which must only release its descriptor. */
    public IpcWriter(
            WritableByteChannel channel,
            Format format,
            String codec,
            Schema schema,
            BufferAllocator allocator,
            Listener listener) {
        this.schema = schema;
        this.codec = IpcCodecs.named(codec);
        this.listener = listener;
        out = new WriteChannel(channel);
        unifier = format == Format.ARROW ? new DictionaryUnifier(schema, allocator) : null;
    }

    private static WritableByteChannel create(Path path, Listener listener) {
        try {
            return new ReopeningFileChannel(path);
        } catch (IOException e) {
            throw listener.failed(e);
        }
    }

    /** Writes the schema's columns, and no further ones. The caller keeps the vectors, whose indexes may have changed. */
    public void write(VectorSchemaRoot batch, DictionaryProvider dictionaries) {
        List<FieldVector> columns =
                batch.getFieldVectors().subList(0, schema.getFields().size());
        try {
            writeHeaderOnce();
            if (unifier == null) {
                writeDictionariesIfChanged(dictionaries);
            } else {
                unifier.add(columns, dictionaries);
            }
            try (ArrowRecordBatch message = unload(columns, batch.getRowCount())) {
                ArrowBlock block = MessageSerializer.serialize(out, message);
                if (unifier != null) {
                    batches.add(block);
                }
            }
            out.close();
        } catch (IOException e) {
            throw listener.failed(e);
        }
        rows += batch.getRowCount();
        listener.wrote(batch.getRowCount());
    }

    /** The memory in the dictionaries that are kept until the file ends. */
    public long dictionaryBytes() {
        return unifier == null ? 0 : unifier.bytes();
    }

    public long rows() {
        return rows;
    }

    /** How much has been written. */
    public long bytes() {
        return out.getCurrentPosition();
    }

    /** About the size that the file would have if it ended now, with its dictionaries and its list of batches. */
    public long bytesIfFinished() {
        if (unifier == null) {
            return bytes();
        }
        DictionaryProvider all = unifier.dictionaries();
        return bytes()
                + FOOTER_BYTES_PER_BATCH * batches.size()
                + all.getDictionaryIds().stream()
                        .mapToLong(id -> all.lookup(id).getVector().getBufferSize())
                        .sum();
    }

    /** Ends and closes the file. */
    public void finish() {
        try {
            writeHeaderOnce();
            List<ArrowBlock> dictionaries =
                    unifier == null ? List.of() : writeDictionaries(out, unifier.dictionaries());
            ArrowStreamWriter.writeEndOfStream(out, IpcOption.DEFAULT);
            if (unifier != null) {
                out.writeIntLittleEndian((int) out.write(new ArrowFooter(schema, dictionaries, batches), false));
                out.write(MAGIC);
            }
            out.close();
        } catch (IOException e) {
            throw listener.failed(e);
        }
        listener.finished(rows, out.getCurrentPosition());
    }

    private void writeHeaderOnce() throws IOException {
        if (out.getCurrentPosition() == 0) {
            if (unifier != null) {
                out.write(MAGIC);
                out.align();
            }
            MessageSerializer.serialize(out, schema);
        }
    }

    /** One dictionary may refer to another, so a change to any sends them all. */
    private void writeDictionariesIfChanged(DictionaryProvider dictionaries) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        writeDictionaries(new WriteChannel(Channels.newChannel(bytes)), dictionaries);
        byte[] messages = bytes.toByteArray();
        if (!Arrays.equals(messages, lastDictionaries)) {
            out.write(messages);
            lastDictionaries = messages;
        }
    }

    @CanIgnoreReturnValue
    private List<ArrowBlock> writeDictionaries(WriteChannel channel, DictionaryProvider dictionaries)
            throws IOException {
        List<ArrowBlock> blocks = new ArrayList<>();
        for (long id : DictionaryUnifier.innermostFirst(schema).keySet()) {
            FieldVector values = dictionaries.lookup(id).getVector();
            try (ArrowDictionaryBatch message =
                    new ArrowDictionaryBatch(id, unload(List.of(values), values.getValueCount()), false)) {
                blocks.add(MessageSerializer.serialize(channel, message));
            }
        }
        return blocks;
    }

    private ArrowRecordBatch unload(List<FieldVector> columns, int rowCount) {
        VectorSchemaRoot root =
                new VectorSchemaRoot(columns.stream().map(FieldVector::getField).toList(), columns, rowCount);
        return new VectorUnloader(root, true, codec, true).getRecordBatch();
    }

    @Override
    public void close() {
        try (unifier) {
            out.close();
        } catch (IOException e) {
            throw listener.failed(e);
        }
    }
}
