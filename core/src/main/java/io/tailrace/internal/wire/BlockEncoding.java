package io.tailrace.internal.wire;

import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;

/**
 * How one block is encoded and compressed.
 *
 * @param columns how its buffers' encodings are chosen
 * @param frame what compresses the result, which is never {@link Compression#AUTO}
 */
public record BlockEncoding(ColumnEncoding columns, Compression frame) {
    public static final BlockEncoding NONE = new BlockEncoding(ColumnEncoding.OFF, Compression.NONE);

    public boolean isNone() {
        return columns == ColumnEncoding.OFF && frame == Compression.NONE;
    }
}
