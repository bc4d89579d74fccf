package io.tailrace.internal.stored;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.zip.CRC32C;

/**
 * The CRC32C of a piece of a data object. It starts with the attempt's id and the piece's offset, so that bytes which
 * are intact but in the wrong place or object fail too. One thread at a time.
 */
final class DataChecksum {
    private final CRC32C crc = new CRC32C();
    private final ByteBuffer prefix;

    DataChecksum(String attemptId) {
        prefix = ByteBuffer.allocate(CommitRecord.ID_BYTES + Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        prefix.put(HexFormat.of().parseHex(attemptId));
    }

    /** It consumes the buffer. */
    int of(long offset, ByteBuffer piece) {
        crc.reset();
        crc.update(prefix.putLong(CommitRecord.ID_BYTES, offset).array());
        crc.update(piece);
        return (int) crc.getValue();
    }
}
