package io.tailrace.internal.column;

import org.apache.arrow.vector.types.pojo.ArrowType;

/**
 * What one buffer of a block holds.
 *
 * @param width the bytes of one element, or zero for bits
 * @param type the storage type of the field that it belongs to, which for a dictionary-encoded one is its index type
 */
public record BufferType(Role role, int width, ArrowType type) {
    /** The meaning of a buffer's elements. */
    public enum Role {
        VALIDITY,
        /** The values of a boolean column. */
        BITS,
        /** Fixed-width values, dictionary indexes or run ends. */
        VALUES,
        /** They ascend from zero, but for those of a dense union, which do so for each child. */
        OFFSETS,
        SIZES,
        VIEWS,
        TYPE_IDS,
        /** The bytes of strings or binaries. */
        DATA
    }
}
