package io.tailrace.internal.wire;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.wire.WireException.Fault;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.apache.arrow.memory.ArrowBuf;

/** The constants of the wire format, which docs/protocol.md specifies. All numbers are big-endian. */
public final class Protocol {
    /** The oldest and the newest version that this release speaks. Two nodes use the newest that they share. */
    public static final int MIN_VERSION = 2;

    public static final int MAX_VERSION = 2;

    /** The largest header before a peer has authenticated. */
    static final int MAX_HANDSHAKE_HEADER_BYTES = 1 << 10;

    /** The largest header after that: room for an all-gather value and its name. */
    static final int MAX_HEADER_BYTES = (4 << 20) + (64 << 10);

    /** The largest payload that any exchange can be set up for. Each receiver has a limit of its own, far lower. */
    static final int MAX_PAYLOAD_BYTES = (1 << 30) + (1 << 20);

    static final int MAX_BLOCKS_PER_FRAME = 128;

    static final int MAGIC = 0x544C5243; // "TLRC"
    static final int PREAMBLE_BYTES = 12;
    static final int PREFIX_BYTES = 16;

    static final byte HELLO = 1;
    static final byte CHALLENGE = 2;
    static final byte PROOF = 3;
    static final byte WELCOME = 4;
    static final byte REJECT = 5;
    static final byte BYE = 6;
    static final byte PING = 7;
    static final byte ACK = 8;
    static final byte WITHDRAWN = 9;
    static final byte BLOCKS = 10;
    static final byte RING_BLOCKS = 11;
    static final byte RING_OFFER = 12;
    static final byte RING_REPLY = 13;
    static final byte JOIN = 16;
    static final byte DONE = 17;
    static final byte FAIL = 18;
    static final byte PROGRESS = 19;
    static final byte GATHER = 20;
    static final byte SENDER_COUNT = 21;
    static final byte INTRODUCE = 22;
    static final byte RELAY = 23;
    static final byte OPEN = 32;
    static final byte DEMAND = 33;
    static final byte DATA = 34;
    static final byte END = 35;
    static final byte CREDIT = 36;
    static final byte STOP_LANE = 37;
    static final byte STOP = 38;
    static final byte MISMATCH = 39;
    static final byte RELEASE = 40;

    private Protocol() {}

    /** What each side sends first. */
    public static byte[] preamble() {
        return preamble(MIN_VERSION, MAX_VERSION);
    }

    /** It has a checksum, so that a flipped bit is not mistaken for another version. */
    public static byte[] preamble(int oldest, int newest) {
        ByteBuffer preamble = ByteBuffer.allocate(PREAMBLE_BYTES).putInt(MAGIC);
        preamble.putShort((short) (newest - oldest)).putShort((short) newest);
        return preamble.putInt(checksum(preamble.slice(0, 8))).array();
    }

    /** The version to speak with the peer that sent this preamble. Both sides come to the same one. */
    static int agreeOnVersion(ByteBuffer preamble) {
        if (preamble.getInt(0) != MAGIC || preamble.getInt(8) != checksum(preamble.slice(0, 8))) {
            throw new WireException(Fault.FOREIGN, "it does not speak Tailrace's protocol, or only one side uses TLS");
        }
        int newest = preamble.getChar(6);
        int oldest = newest - preamble.getChar(4);
        int agreed = Math.min(newest, MAX_VERSION);
        if (agreed < Math.max(oldest, MIN_VERSION)) {
            throw new WireException(
                    Fault.INCOMPATIBLE,
                    "it speaks protocol " + versions(oldest, newest) + " and this node speaks "
                            + versions(MIN_VERSION, MAX_VERSION));
        }
        return agreed;
    }

    private static String versions(int oldest, int newest) {
        return oldest == newest ? "version " + newest : "versions " + oldest + " to " + newest;
    }

    public static int checksum(Block block) {
        CRC32C crc = new CRC32C();
        for (ArrowBuf part : block.parts()) {
            crc.update(part.nioBuffer(0, (int) part.capacity()));
        }
        return (int) crc.getValue();
    }

    /** Consumes the bytes. */
    public static int checksum(ByteBuffer bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes);
        return (int) crc.getValue();
    }
}
