package io.tailrace.internal.wire;

import static io.tailrace.internal.wire.ColumnEncoder.SIZE_BYTES;

import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.column.BlockLayout;
import org.apache.arrow.memory.ArrowBuf;

/** Reverses {@link ColumnEncoder}. It is safe on untrusted bytes. One thread at a time. */
final class ColumnDecoder {
    private static final BufferEncoding[] BY_TAG = BufferEncoding.values();

    private final BlockLayout layout;
    private final BufferCodec codec = new BufferCodec();

    ColumnDecoder(BlockLayout layout) {
        this.layout = layout;
    }

    /** Fills {@code raw}. Returns false unless all of {@code encoded} decodes to exactly its capacity. */
    boolean decode(ArrowBuf encoded, ArrowBuf raw) {
        long read = BlockFormat.headerBytes(layout);
        long written = read;
        if (encoded.capacity() < read || raw.capacity() < written) {
            return false;
        }
        raw.setBytes(0, encoded, 0, read);
        raw.setByte(ColumnEncoder.FLAG_OFFSET, 0);
        for (int i = 0; i < layout.buffers().size(); i++) {
            int descriptor = BlockFormat.descriptorOffset(layout, i);
            int bytes = encoded.getInt(descriptor);
            int tag = encoded.getInt(descriptor + BlockFormat.ENCODING_OFFSET);
            if (tag < 0 || tag >= BY_TAG.length || bytes < (tag == 0 ? 0 : SIZE_BYTES) || !fits(encoded, read, bytes)) {
                return false;
            }
            int rawBytes = tag == 0 ? bytes : encoded.getInt(read);
            if (rawBytes < 0 || !fits(raw, written, rawBytes)) {
                return false;
            }
            if (tag == 0) {
                raw.setBytes(written, encoded, read, bytes);
            } else if (!codec.decode(
                    BY_TAG[tag],
                    layout.buffers().get(i),
                    encoded.slice(read + SIZE_BYTES, bytes - SIZE_BYTES),
                    raw.slice(written, rawBytes))) {
                return false;
            }
            raw.setLong(descriptor, rawBytes);
            raw.setZero(written + rawBytes, BlockFormat.align(rawBytes) - rawBytes);
            read += BlockFormat.align(bytes);
            written += BlockFormat.align(rawBytes);
        }
        return read == encoded.capacity() && written == raw.capacity();
    }

    private static boolean fits(ArrowBuf buffer, long position, int bytes) {
        return position + BlockFormat.align(bytes) <= buffer.capacity();
    }
}
