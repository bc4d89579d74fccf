package io.tailrace.internal.stored;

import java.nio.ByteBuffer;

/** What comes before a place in a data object: its stored bytes, its rows, and its blocks' bytes once decoded. */
public record IndexEntry(long offset, long rows, long rawBytes) {
    public static final IndexEntry START = new IndexEntry(0, 0, 0);

    static final int FIELD_BYTES = 3 * Long.BYTES;

    /** With the checksum that follows it in an index. */
    static final int BYTES = FIELD_BYTES + Integer.BYTES;

    static IndexEntry read(ByteBuffer in) {
        return new IndexEntry(in.getLong(), in.getLong(), in.getLong());
    }

    void write(ByteBuffer out) {
        out.putLong(offset).putLong(rows).putLong(rawBytes);
    }

    public IndexEntry plus(IndexEntry other) {
        return new IndexEntry(offset + other.offset, rows + other.rows, rawBytes + other.rawBytes);
    }

    public IndexEntry minus(IndexEntry other) {
        return new IndexEntry(offset - other.offset, rows - other.rows, rawBytes - other.rawBytes);
    }
}
