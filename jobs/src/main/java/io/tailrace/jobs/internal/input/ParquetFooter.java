package io.tailrace.jobs.internal.input;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;

/**
 * Finds a Parquet file's row groups in its footer, which is in Thrift's compact encoding. DuckDB's {@code
 * parquet_metadata} formats every statistic of every column on the way, and so takes longer than many a query.
 */
final class ParquetFooter {
    private static final ByteBuffer MAGIC = US_ASCII.encode("PAR1");
    private static final int TRAILER_BYTES = 8;
    private static final int MOST_DEPTH = 32;

    // A field's header, as its number and its type.
    private static final int STRUCT = 12;
    private static final int FILE_ROW_GROUPS = 4 << 4 | 9;
    private static final int GROUP_CHUNKS = 1 << 4 | 9;
    private static final int GROUP_ROWS = 3 << 4 | 6;
    private static final int CHUNK_METADATA = 3 << 4 | STRUCT;
    private static final int METADATA_COMPRESSED_BYTES = 7 << 4 | 6;

    private final InputFile file;
    private final ByteBuffer footer;
    private final List<Split> groups = new ArrayList<>();
    private long firstRow;
    private long groupRows;
    private long groupBytes;
    private int depth;

    private ParquetFooter(InputFile file, ByteBuffer footer) {
        this.file = file;
        this.footer = footer;
    }

    /** A split for each row group, in order. Refuses a file whose footer cannot be read. */
    static List<Split> rowGroups(InputFile file) {
        try {
            ParquetFooter reader = new ParquetFooter(file, load(file));
            reader.readStruct(reader::fileField);
            return reader.groups;
        } catch (BufferUnderflowException | IllegalArgumentException e) {
            throw InputFile.unreadable(file.path(), new IOException("its Parquet footer is damaged"));
        } catch (IOException e) {
            throw InputFile.unreadable(file.path(), e);
        }
    }

    private static ByteBuffer load(InputFile file) throws IOException {
        try (RandomAccessFile in = new RandomAccessFile(file.path().toFile(), "r")) {
            long end = in.length() - TRAILER_BYTES;
            ByteBuffer trailer = ByteBuffer.allocate(TRAILER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
            if (end > 0) {
                in.seek(end);
                in.readFully(trailer.array());
            }
            int length = trailer.getInt();
            if (!trailer.equals(MAGIC)) {
                throw new IOException("it does not end with a Parquet footer");
            }
            require(length > 0 && length <= end);
            byte[] footer = new byte[length];
            in.seek(end - length);
            in.readFully(footer);
            return ByteBuffer.wrap(footer);
        }
    }

    private boolean fileField(int header) {
        if (header != FILE_ROW_GROUPS) {
            return false;
        }
        for (long left = readListOfStructs(); left > 0; left--) {
            groupRows = -1;
            groupBytes = 0;
            readStruct(this::groupField);
            require(groupRows >= 0 && groupBytes >= 0 && firstRow + groupRows >= 0);
            groups.add(new Split(file, firstRow, groupRows, groupBytes, false));
            firstRow += groupRows;
        }
        return true;
    }

    private boolean groupField(int header) {
        switch (header) {
            case GROUP_ROWS -> groupRows = readSigned();
            case GROUP_CHUNKS -> {
                for (long left = readListOfStructs(); left > 0; left--) {
                    readStruct(this::chunkField);
                }
            }
            default -> {
                return false;
            }
        }
        return true;
    }

    private boolean chunkField(int header) {
        if (header == CHUNK_METADATA) {
            readStruct(this::metadataField);
        }
        return header == CHUNK_METADATA;
    }

    private boolean metadataField(int header) {
        if (header == METADATA_COMPRESSED_BYTES) {
            groupBytes += readSigned();
        }
        return header == METADATA_COMPRESSED_BYTES;
    }

    /** @param reader takes a field's header, and either reads the value or returns false */
    private void readStruct(IntPredicate reader) {
        int number = 0;
        for (int head = footer.get() & 0xff; head != 0; head = footer.get() & 0xff) {
            int type = head & 0xf;
            number = head >> 4 == 0 ? (short) readSigned() : number + (head >> 4);
            // A field that is a boolean has its value in its type.
            if (type > 2 && !reader.test(number << 4 | type)) {
                skip(type);
            }
        }
    }

    private void skip(int type) {
        require(++depth <= MOST_DEPTH);
        switch (type) {
            case 1, 2, 3 -> skipBytes(1); // a boolean in a collection, or a byte
            case 4, 5, 6 -> { // an integer
                var unused = readUnsigned();
            }
            case 7 -> skipBytes(Double.BYTES);
            case 8 -> skipBytes(readUnsigned()); // a text or a binary
            case 9, 10 -> { // a list or a set
                int head = footer.get();
                for (long left = readSize(head); left > 0; left--) {
                    skip(head & 0xf);
                }
            }
            case 11 -> { // a map
                long left = readUnsigned();
                for (int types = left == 0 ? 0 : footer.get(); left > 0; left--) {
                    skip(types >> 4 & 0xf);
                    skip(types & 0xf);
                }
            }
            case STRUCT -> readStruct(header -> false);
            case 13 -> skipBytes(16); // a UUID
            default -> require(false);
        }
        depth--;
    }

    private void skipBytes(long count) {
        require(count >= 0 && count <= footer.remaining());
        footer.position(footer.position() + (int) count);
    }

    private long readListOfStructs() {
        int head = footer.get();
        long size = readSize(head);
        require(size == 0 || (head & 0xf) == STRUCT);
        return size;
    }

    private long readSize(int head) {
        int size = head >> 4 & 0xf;
        return size == 0xf ? readUnsigned() : size;
    }

    private long readSigned() {
        long zigzag = readUnsigned();
        return zigzag >>> 1 ^ -(zigzag & 1);
    }

    private long readUnsigned() {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            require(shift < Long.SIZE);
            byte next = footer.get();
            value |= (next & 0x7fL) << shift;
            if (next >= 0) {
                return value;
            }
        }
    }

    private static void require(boolean wellFormed) {
        if (!wellFormed) {
            throw new IllegalArgumentException();
        }
    }
}
