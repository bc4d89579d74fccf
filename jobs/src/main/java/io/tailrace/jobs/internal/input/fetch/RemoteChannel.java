package io.tailrace.jobs.internal.input.fetch;

import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.NonWritableChannelException;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;

/** Lets the readers of local files read an object. Its requests grow while the reads are in order. Not thread-safe. */
final class RemoteChannel extends FileChannel {
    private static final int MIN_WINDOW_BYTES = 16 << 10;
    private static final int MAX_WINDOW_BYTES = 4 << 20;

    private final RemoteFile file;
    private byte[] window = new byte[0];
    private long windowStart;
    private long position;

    RemoteChannel(RemoteFile file) {
        this.file = file;
    }

    /** Like a local file, it fills the buffer unless the file ends first. */
    @Override
    public int read(ByteBuffer target, long offset) {
        if (offset < 0) {
            throw new IllegalArgumentException("The position " + offset + " is negative.");
        }
        if (offset >= size()) {
            return -1;
        }
        long at = offset;
        while (target.hasRemaining() && at < size()) {
            if (at < windowStart || at >= windowStart + window.length) {
                boolean inOrder = at == windowStart + window.length;
                int wanted = Math.max(target.remaining(), Math.max(MIN_WINDOW_BYTES, inOrder ? 4 * window.length : 0));
                window = file.read(at, Math.min(MAX_WINDOW_BYTES, wanted));
                windowStart = at;
            }
            int count = (int) Math.min(target.remaining(), windowStart + window.length - at);
            target.put(window, (int) (at - windowStart), count);
            at += count;
        }
        return (int) (at - offset);
    }

    @Override
    public int read(ByteBuffer target) {
        int count = read(target, position);
        position += Math.max(0, count);
        return count;
    }

    @Override
    public long read(ByteBuffer[] targets, int offset, int length) {
        throw new UnsupportedOperationException();
    }

    @Override
    public long position() {
        return position;
    }

    @Override
    public FileChannel position(long offset) {
        position = offset;
        return this;
    }

    @Override
    public long size() {
        return file.object().bytes();
    }

    @Override
    protected void implCloseChannel() {
        window = new byte[0];
    }

    @Override
    public int write(ByteBuffer source) {
        throw new NonWritableChannelException();
    }

    @Override
    public long write(ByteBuffer[] sources, int offset, int length) {
        throw new NonWritableChannelException();
    }

    @Override
    public int write(ByteBuffer source, long offset) {
        throw new NonWritableChannelException();
    }

    @Override
    public FileChannel truncate(long size) {
        throw new NonWritableChannelException();
    }

    @Override
    public void force(boolean metadata) {
        throw new NonWritableChannelException();
    }

    @Override
    public long transferFrom(ReadableByteChannel source, long offset, long count) {
        throw new NonWritableChannelException();
    }

    @Override
    public long transferTo(long offset, long count, WritableByteChannel target) {
        throw new UnsupportedOperationException();
    }

    @Override
    public MappedByteBuffer map(MapMode mode, long offset, long size) {
        throw new UnsupportedOperationException();
    }

    @Override
    public FileLock lock(long offset, long size, boolean shared) {
        throw new UnsupportedOperationException();
    }

    @Override
    public FileLock tryLock(long offset, long size, boolean shared) {
        throw new UnsupportedOperationException();
    }
}
