package io.tailrace.internal.filter;

import java.util.stream.LongStream;

/**
 * A split-block Bloom filter over 64-bit hashes. A hash picks one block of 32 bytes, and sets one bit in each of the
 * block's eight 32-bit halves of a word, so a test costs one cache miss. The low bits pick the block, and the number of
 * blocks is a power of two, so a filter can be halved by OR-ing its two halves.
 */
final class BloomFilter {
    static final int BLOCK_BYTES = 32;

    private static final int BLOCK_WORDS = BLOCK_BYTES / Long.BYTES;

    /** Mixes the bits that partitioning uses, which vary little on one receiver, with the others. */
    private static final long SPREAD = 0xD6E8FEB86659FD93L;

    /** Every word with one bit in each half. A load from here is quicker than two shifts by a variable. */
    private static final long[] BIT_PAIRS = LongStream.range(0, 1024)
            .map(two -> (1L << (two & 31)) | (1L << (32 + (two >>> 5))))
            .toArray();

    final long[] words;
    private final int blockMask;

    /** {@code bytes} is a power of two, and at least a block. */
    BloomFilter(int bytes) {
        words = new long[bytes / Long.BYTES];
        blockMask = bytes / BLOCK_BYTES - 1;
    }

    int bytes() {
        return words.length * Long.BYTES;
    }

    void add(long hash) {
        int block = ((int) hash & blockMask) * BLOCK_WORDS;
        long choices = hash * SPREAD;
        for (int word = 0; word < BLOCK_WORDS; word++) {
            words[block + word] |= bits(choices, word);
        }
    }

    /**
     * Loads both ends of each hash's block, which may span two cache lines, and returns their sum. A loop this short has
     * many cache misses under way at once, where one that tests the hashes has few.
     */
    long prefetch(long[] hashes, int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            int block = ((int) hashes[i] & blockMask) * BLOCK_WORDS;
            sum += words[block] + words[block + BLOCK_WORDS - 1];
        }
        return sum;
    }

    /** One if the hash may have been added and otherwise zero, with no branch to mispredict. */
    int mayContain(long hash) {
        int block = ((int) hash & blockMask) * BLOCK_WORDS;
        long choices = hash * SPREAD;
        long missing = (bits(choices, 0) & ~words[block])
                | (bits(choices, 1) & ~words[block + 1])
                | (bits(choices, 2) & ~words[block + 2])
                | (bits(choices, 3) & ~words[block + 3]);
        return (int) (((missing | -missing) >>> 63) ^ 1);
    }

    /** Each half takes five of the top 40 bits of {@code choices}. */
    private static long bits(long choices, int word) {
        return BIT_PAIRS[(int) (choices >>> (24 + 10 * word)) & (BIT_PAIRS.length - 1)];
    }

    /** The chance that a hash which was not added passes. */
    double falsePositiveRate() {
        double sum = 0;
        for (int block = 0; block < words.length; block += BLOCK_WORDS) {
            long ways = 1;
            for (int word = block; word < block + BLOCK_WORDS; word++) {
                ways *= (long) Integer.bitCount((int) words[word]) * Long.bitCount(words[word] >>> 32);
            }
            sum += (double) ways;
        }
        return sum / 0x1p40 / (blockMask + 1);
    }

    /** The smallest filter of the same hashes, down to one block, that stays within this rate; or else this one. */
    BloomFilter shrunkTo(double falsePositiveRate) {
        if (blockMask == 0) {
            return this;
        }
        BloomFilter half = new BloomFilter(bytes() / 2);
        for (int word = 0; word < half.words.length; word++) {
            half.words[word] = words[word] | words[half.words.length + word];
        }
        return half.falsePositiveRate() <= falsePositiveRate ? half.shrunkTo(falsePositiveRate) : this;
    }
}
