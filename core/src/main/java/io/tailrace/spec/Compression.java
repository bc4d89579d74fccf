package io.tailrace.spec;

/** How whole batches are compressed between nodes. Rows that stay on their node never are. */
public enum Compression {
    /** Spend CPU on encoding and compression only while the link is the bottleneck. */
    AUTO,
    NONE,
    LZ4,
    ZSTD
}
