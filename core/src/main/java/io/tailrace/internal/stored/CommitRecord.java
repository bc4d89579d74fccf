package io.tailrace.internal.stored;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.wire.Digest;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.UUID;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The small object whose creation commits an attempt.
 *
 * @param description the digest of the exchange's {@link ExchangeDescription}
 * @param largestBlockBytes the size of its largest block, decoded
 * @param replicated where the rows of every partition end, and partition 0 starts
 * @param end where the last partition ends, and the index starts
 */
@SuppressWarnings("ArrayRecordComponent") // The payload is copied where it enters and leaves the API.
public record CommitRecord(
        int task,
        String attemptId,
        Digest description,
        int partitions,
        int largestBlockBytes,
        IndexEntry replicated,
        IndexEntry end,
        byte[] payload) {
    public static final int MAX_TASK = 999_999_999;
    public static final int MAX_PAYLOAD_BYTES = 1 << 20;

    static final int VERSION = 1;
    static final int ID_BYTES = 16;

    /** Of any version, so that a longer object is damaged. */
    static final int MAX_BYTES = 4 << 20;

    private static final long MAGIC = 0x4B53415446524C54L; // "TLRFTASK"
    private static final int FIXED_BYTES = 116;

    /** A record as it is stored, with the start of the description's text. */
    public record Decoded(CommitRecord record, String descriptionText) {}

    public static String newAttemptId() {
        return UUID.randomUUID().toString().replace("-", "");
    }

    long dataBytes() {
        return end.offset() + (partitions + 1L) * IndexEntry.BYTES;
    }

    public byte[] encode(String descriptionText) {
        byte[] text = descriptionText.getBytes(UTF_8);
        ByteBuffer out =
                ByteBuffer.allocate(FIXED_BYTES + payload.length + text.length).order(ByteOrder.LITTLE_ENDIAN);
        out.putLong(MAGIC).putInt(VERSION).putInt(task).put(HexFormat.of().parseHex(attemptId));
        out.putLong(Long.reverseBytes(description.high())).putLong(Long.reverseBytes(description.low()));
        out.putInt(partitions).putInt(largestBlockBytes);
        replicated.write(out);
        end.write(out);
        out.putInt(payload.length).put(payload).putInt(text.length).put(text);
        return out.putInt(checksum(out.array())).array();
    }

    /**
     * Returns null if the bytes are damaged.
     *
     * @throws ExchangeException of kind REFUSED, if they are intact and of another version
     */
    public static @Nullable Decoded decode(byte[] bytes, String source) {
        ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        if (bytes.length < 16 || in.getLong() != MAGIC || in.getInt(bytes.length - Integer.BYTES) != checksum(bytes)) {
            return null;
        }
        int version = in.getInt();
        if (version != VERSION) {
            throw new ExchangeException(
                    ExchangeException.Kind.REFUSED,
                    source + " has version " + version + " of the stored exchange format, and this release reads"
                            + " version " + VERSION + ": use the release that wrote it, or a later one.");
        }
        try {
            CommitRecord record = new CommitRecord(
                    in.getInt(),
                    HexFormat.of().formatHex(take(in, ID_BYTES)),
                    new Digest(Long.reverseBytes(in.getLong()), Long.reverseBytes(in.getLong())),
                    in.getInt(),
                    in.getInt(),
                    IndexEntry.read(in),
                    IndexEntry.read(in),
                    take(in, in.getInt()));
            String text = new String(take(in, in.getInt()), UTF_8);
            return in.remaining() == Integer.BYTES ? new Decoded(record, text) : null;
        } catch (BufferUnderflowException e) {
            return null;
        }
    }

    private static byte[] take(ByteBuffer in, int count) {
        if (count < 0 || count > in.remaining()) {
            throw new BufferUnderflowException();
        }
        byte[] bytes = new byte[count];
        in.get(bytes);
        return bytes;
    }

    private static int checksum(byte[] record) {
        CRC32C crc = new CRC32C();
        crc.update(record, 0, record.length - Integer.BYTES);
        return (int) crc.getValue();
    }
}
