package io.tailrace.internal.wire;

import io.tailrace.internal.block.IntegerPacker;
import io.tailrace.internal.block.IntegerPacker.Form;
import io.tailrace.internal.column.BufferType;
import io.tailrace.spec.Compression;
import java.nio.ByteBuffer;
import org.apache.arrow.memory.ArrowBuf;

/** Applies and undoes a {@link BufferEncoding}. A buffer's size is its capacity. One thread at a time. */
final class BufferCodec {
    private final IntegerPacker packer = new IntegerPacker();

    /** The size of an element, or of a byte where elements are smaller. */
    static int width(BufferType type) {
        return Math.max(1, type.width());
    }

    /** Returns the bytes written, or 0 if the values do not have that form or would not fit {@code target}. */
    int encode(BufferEncoding encoding, BufferType type, ArrowBuf values, ArrowBuf target) {
        int width = width(type);
        return switch (encoding) {
            case RAW -> 0;
            case CONSTANT -> width <= target.capacity() && isConstant(values, width) ? first(values, width, target) : 0;
            case PACKED -> packer.pack(Form.VALUES, values, width, target);
            case DELTA -> packer.pack(Form.DIFFERENCES, values, width, target);
            case DECIMAL -> packer.pack(Form.DECIMALS, values, width, target);
            case LZ4 -> Compressors.compress(Compression.LZ4, values, target);
        };
    }

    /** Fills {@code values} from any bytes. Returns false unless they decode to exactly its size. */
    boolean decode(BufferEncoding encoding, BufferType type, ArrowBuf encoded, ArrowBuf values) {
        int width = width(type);
        if (!encoding.suits(type) || values.capacity() == 0 || values.capacity() % width != 0) {
            return false;
        }
        return switch (encoding) {
            case RAW -> false;
            case CONSTANT -> encoded.capacity() == width && repeat(encoded, values);
            case PACKED -> packer.unpack(Form.VALUES, encoded, width, values);
            case DELTA -> packer.unpack(Form.DIFFERENCES, encoded, width, values);
            case DECIMAL -> packer.unpack(Form.DECIMALS, encoded, width, values);
            case LZ4 -> Compressors.decompress(Compression.LZ4, encoded, values);
        };
    }

    /** Every element equals the next if the buffer equals itself moved by one. */
    private static boolean isConstant(ArrowBuf values, int width) {
        int overlap = (int) values.capacity() - width;
        ByteBuffer moved = values.nioBuffer(width, overlap);
        return moved.equals(values.nioBuffer(0, overlap));
    }

    private static int first(ArrowBuf values, int width, ArrowBuf target) {
        target.setBytes(0, values, 0, width);
        return width;
    }

    private static boolean repeat(ArrowBuf element, ArrowBuf values) {
        values.setBytes(0, element, 0, element.capacity());
        for (long filled = element.capacity(); filled < values.capacity(); filled *= 2) {
            values.setBytes(filled, values, 0, Math.min(filled, values.capacity() - filled));
        }
        return true;
    }
}
