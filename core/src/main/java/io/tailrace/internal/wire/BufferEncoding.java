package io.tailrace.internal.wire;

import io.tailrace.internal.column.BufferType;
import org.apache.arrow.vector.types.pojo.ArrowType;

/** The forms that one buffer of a block can take. They are in the order of their tags. */
enum BufferEncoding {
    RAW(0),
    /** One element, which all the others equal. */
    CONSTANT(1),
    /** Integers minus their group's minimum, bit-packed. */
    PACKED(2),
    /** The differences between neighbours, packed. */
    DELTA(3),
    /** Doubles with few decimal digits, as packed integers. */
    DECIMAL(4),
    LZ4(5);

    final int tag;

    BufferEncoding(int tag) {
        this.tag = tag;
    }

    /** Whether a buffer of this type may have this encoding. */
    boolean suits(BufferType buffer) {
        boolean floats = buffer.type() instanceof ArrowType.FloatingPoint;
        boolean integers = switch (buffer.role()) {
            case VALUES -> !floats && !(buffer.type() instanceof ArrowType.FixedSizeBinary);
            case OFFSETS, SIZES, TYPE_IDS -> true;
            case VALIDITY, BITS, VIEWS, DATA -> false;
        };
        return switch (this) {
            case RAW, CONSTANT, LZ4 -> true;
            case PACKED -> integers || buffer.role() == BufferType.Role.DATA;
            case DELTA -> integers;
            case DECIMAL -> floats && buffer.width() == Double.BYTES;
        };
    }
}
