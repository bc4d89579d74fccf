package io.tailrace.jobs.internal.input.parquet;

import java.io.DataInputStream;
import java.io.IOException;
import java.util.BitSet;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageHeader;

/** Reads a data page's definition levels, which say which of its values are null, without decoding any value. */
final class DefinitionLevels {
    /** Most pages' levels take a few bytes, and to allocate a full window would cost more than to read them. */
    private static final int SMALL_WINDOW_BYTES = 256;

    private DefinitionLevels() {}

    /** The levels that occur in the reader's current page. */
    static BitSet of(ParquetPageReader page, ParquetNode leaf) throws IOException {
        try {
            return read(page, leaf, SMALL_WINDOW_BYTES);
        } catch (IOException | RuntimeException perhapsBeyondTheWindow) {
            return read(page, leaf, ParquetPageReader.FULL_WINDOW_BYTES);
        }
    }

    private static BitSet read(ParquetPageReader page, ParquetNode leaf, int windowBytes) throws IOException {
        BitSet levels = new BitSet();
        if (leaf.definitionLevel() == 0) {
            levels.set(0);
            return levels;
        }
        try (DataInputStream in = new DataInputStream(page.open(windowBytes))) {
            skipToLevels(in, page.header(), leaf);
            // parquet-column decodes this hybrid of runs and bit packing, but needs Hadoop and visits every value.
            int width = Integer.SIZE - Integer.numberOfLeadingZeros(leaf.definitionLevel());
            for (long left = page.values(); left > 0; ) {
                long header = readVarint(in);
                boolean packed = (header & 1) == 1;
                long count = Math.min(left, packed ? (header >> 1) * Byte.SIZE : header >> 1);
                if (count == 0) {
                    throw new IOException("a run of definition levels is empty");
                }
                if (packed) {
                    readPacked(in, count, width, levels);
                } else {
                    levels.set(in.readUnsignedByte());
                }
                left -= count;
            }
        }
        return levels;
    }

    private static void skipToLevels(DataInputStream in, PageHeader header, ParquetNode leaf) throws IOException {
        if (header.isSetData_page_header_v2()) {
            in.skipNBytes(header.getData_page_header_v2().getRepetition_levels_byte_length());
            return;
        }
        if (header.getData_page_header().getDefinition_level_encoding() != Encoding.RLE) {
            throw new IOException("the definition levels have an obsolete encoding");
        }
        if (leaf.elementLevel() > 0) {
            in.skipNBytes(Integer.reverseBytes(in.readInt()));
        }
        in.skipNBytes(Integer.BYTES);
    }

    private static void readPacked(DataInputStream in, long count, int width, BitSet levels) throws IOException {
        int buffer = 0;
        int bits = 0;
        for (long i = 0; i < count; i++) {
            if (bits < width) {
                buffer |= in.readUnsignedByte() << bits;
                bits += Byte.SIZE;
            }
            levels.set(buffer & ((1 << width) - 1));
            buffer >>>= width;
            bits -= width;
        }
    }

    private static long readVarint(DataInputStream in) throws IOException {
        long value = 0;
        for (int shift = 0; shift < Integer.SIZE; shift += 7) {
            int next = in.readUnsignedByte();
            value |= (next & 0x7fL) << shift;
            if (next < 0x80) {
                return value;
            }
        }
        throw new IOException("a run of definition levels is too long");
    }
}
