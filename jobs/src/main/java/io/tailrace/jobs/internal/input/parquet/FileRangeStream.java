package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.internal.input.InputFile;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Buffered reads of a range of a file that know their position, and leave the channel's alone. */
public final class FileRangeStream extends InputStream {
    private final FileChannel channel;
    private final long end;
    private final ByteBuffer buffer;
    private long position;

    FileRangeStream(FileChannel channel, long start, long end, int bufferBytes) {
        this.channel = channel;
        this.position = start;
        this.end = end;
        buffer = ByteBuffer.allocate(bufferBytes).limit(0);
    }

    /** Copies a range to the target's position, and calls {@code keepAlive} between steps. */
    public static void copy(FileChannel source, long start, long end, FileChannel target, Runnable keepAlive)
            throws IOException {
        InputFile.copy(source, start, end, target, keepAlive);
    }

    long position() {
        return position;
    }

    @Override
    public int read() throws IOException {
        if (!fill()) {
            return -1;
        }
        position++;
        return buffer.get() & 0xff;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        if (length > 0 && !fill()) {
            return -1;
        }
        int count = Math.min(length, buffer.remaining());
        buffer.get(bytes, offset, count);
        position += count;
        return count;
    }

    @Override
    public int available() {
        return (int) Math.min(Integer.MAX_VALUE, end - position);
    }

    private boolean fill() throws IOException {
        if (!buffer.hasRemaining() && position < end) {
            channel.read(buffer.clear().limit((int) Math.min(buffer.capacity(), end - position)), position);
            buffer.flip();
        }
        return buffer.hasRemaining();
    }
}
