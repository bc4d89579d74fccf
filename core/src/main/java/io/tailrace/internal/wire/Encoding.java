package io.tailrace.internal.wire;

import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;

/**
 * How one block is encoded and compressed.
 *
 * @param columns how its buffers' encodings are chosen
 * @param frame what compresses the result, which is never {@link Compression#AUTO}
 */
public record Encoding(ColumnEncoding columns, Compression frame) {
    public static final Encoding NONE = new Encoding(ColumnEncoding.OFF, Compression.NONE);

    public boolean isNone() {
        return columns == ColumnEncoding.OFF && frame == Compression.NONE;
    }
}
