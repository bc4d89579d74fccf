package io.tailrace.internal.wire;

import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;

/** How one block's buffers are encoded, and what then compresses the frame, which is never {@code AUTO}. */
public record BlockEncoding(ColumnEncoding columns, Compression frame) {
    public static final BlockEncoding NONE = new BlockEncoding(ColumnEncoding.OFF, Compression.NONE);

    public boolean isNone() {
        return columns == ColumnEncoding.OFF && frame == Compression.NONE;
    }
}
