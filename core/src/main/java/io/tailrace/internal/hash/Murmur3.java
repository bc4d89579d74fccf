package io.tailrace.internal.hash;

import static org.apache.arrow.memory.util.MemoryUtil.getByte;
import static org.apache.arrow.memory.util.MemoryUtil.getInt;

/** MurmurHash3 for x86, of 32 bits. The two forms differ only in the bytes that follow the last whole word. */
enum Murmur3 {
    STANDARD,
    /** Mixes in each of those bytes as a signed word of its own. */
    SPARK;

    static int ofInt(int value, int seed) {
        return finish(absorb(seed, value), Integer.BYTES);
    }

    static int ofLong(long value, int seed) {
        return finish(absorb(absorb(seed, (int) value), (int) (value >>> 32)), Long.BYTES);
    }

    int ofBytes(long address, long length, int seed) {
        int hash = seed;
        long done = 0;
        for (; done + 4 <= length; done += 4) {
            hash = absorb(hash, getInt(address + done));
        }
        return finish(tail(hash, address + done, 1, (int) (length - done)), (int) length);
    }

    /** Hashes a little-endian integer as the fewest big-endian bytes that hold it in two's complement. */
    int ofBigInteger(long address, int width, int seed) {
        int length = width;
        while (length > 1 && getByte(address + length - 1) == getByte(address + length - 2) >> 7) {
            length--;
        }
        int hash = seed;
        int left = length;
        for (; left >= 4; left -= 4) {
            hash = absorb(hash, Integer.reverseBytes(getInt(address + left - 4)));
        }
        return finish(tail(hash, address + left - 1, -1, left), length);
    }

    private int tail(int hash, long address, long step, int count) {
        int word = 0;
        for (int i = 0; i < count; i++) {
            byte next = getByte(address + i * step);
            if (this == SPARK) {
                hash = absorb(hash, next);
            } else {
                word |= (next & 0xFF) << (8 * i);
            }
        }
        return hash ^ scramble(word);
    }

    private static int scramble(int word) {
        return Integer.rotateLeft(word * 0xCC9E2D51, 15) * 0x1B873593;
    }

    private static int absorb(int hash, int word) {
        return Integer.rotateLeft(hash ^ scramble(word), 13) * 5 + 0xE6546B64;
    }

    private static int finish(int hash, int length) {
        int x = hash ^ length;
        x = (x ^ (x >>> 16)) * 0x85EBCA6B;
        x = (x ^ (x >>> 13)) * 0xC2B2AE35;
        return x ^ (x >>> 16);
    }
}
