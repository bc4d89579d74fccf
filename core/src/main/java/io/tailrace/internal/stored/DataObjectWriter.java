package io.tailrace.internal.stored;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.storage.ObjectWriter;
import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.wire.Digest;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Writes an attempt's data object: blocks in the order of their sections, and then the index. Section 0 has the rows
 * that every partition gets, and section {@code p + 1} those of partition {@code p}. One thread at a time.
 */
final class DataObjectWriter implements Closeable {
    /** Section, rows, stored bytes, raw bytes, the block's checksum, and the checksum of those five. */
    static final int HEADER_BYTES = 6 * Integer.BYTES;

    private final Storage storage;
    private final String location;
    private final DataChecksum checksum;
    private final ArrowBuf memory;
    private final ByteBuffer staged;
    private final ByteBuffer fields = ByteBuffer.allocate(IndexEntry.BYTES).order(ByteOrder.LITTLE_ENDIAN);

    /** The end of each section that has ended. Those of a run of empty sections are one object. */
    private final IndexEntry[] ends;

    private @Nullable ObjectWriter object;
    private IndexEntry written = IndexEntry.START;
    private int section;
    private int largestBlockBytes;

    /** Takes ownership of the buffer, through which it writes. */
    DataObjectWriter(Storage storage, String location, String attemptId, int partitions, ArrowBuf buffer) {
        this.storage = storage;
        this.location = location;
        checksum = new DataChecksum(attemptId);
        memory = buffer;
        staged = buffer.nioBuffer(0, (int) buffer.capacity());
        ends = new IndexEntry[partitions + 1];
    }

    /** Borrows a block of one part. Sections must not descend. */
    void append(int itsSection, Block block) throws IOException {
        endSectionsBefore(itsSection);
        ByteBuffer body = block.parts().get(0).nioBuffer(0, block.bytes());
        fields.clear()
                .putInt(section)
                .putInt(block.rows())
                .putInt(block.bytes())
                .putInt(block.rawBytes());
        fields.putInt(checksum.of(written.offset() + HEADER_BYTES, body.duplicate()));
        fields.putInt(checksum.of(written.offset(), fields.duplicate().flip()));
        write(fields.flip());
        write(body);
        written = written.plus(new IndexEntry((long) HEADER_BYTES + block.bytes(), block.rows(), block.rawBytes()));
        largestBlockBytes = Math.max(largestBlockBytes, block.rawBytes());
    }

    private void endSectionsBefore(int next) {
        Arrays.fill(ends, section, next, written);
        section = next;
    }

    /** Makes the object durable, and returns the record that would commit it. */
    CommitRecord finish(int task, String attemptId, Digest description, byte[] payload) throws IOException {
        endSectionsBefore(ends.length);
        long offset = written.offset();
        for (IndexEntry end : ends) {
            end.write(fields.clear());
            fields.putInt(checksum.of(offset, fields.duplicate().flip()));
            write(fields.flip());
            offset += IndexEntry.BYTES;
        }
        flush().finish();
        return new CommitRecord(
                task, attemptId, description, ends.length - 1, largestBlockBytes, ends[0], written, payload);
    }

    private void write(ByteBuffer bytes) throws IOException {
        if (bytes.remaining() > staged.remaining() || bytes.remaining() > staged.capacity() / 4) {
            ObjectWriter out = flush();
            if (bytes.remaining() > staged.capacity() / 4) {
                out.write(bytes);
                return;
            }
        }
        staged.put(bytes);
    }

    private ObjectWriter flush() throws IOException {
        if (object == null) {
            object = storage.create(location);
        }
        object.write(staged.flip());
        staged.clear();
        return object;
    }

    /** Discards the object unless it is finished. */
    @Override
    public void close() throws IOException {
        try (memory) {
            if (object != null) {
                object.close();
            }
        }
    }
}
