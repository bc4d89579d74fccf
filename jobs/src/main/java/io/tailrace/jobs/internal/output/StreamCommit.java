package io.tailrace.jobs.internal.output;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.List;

/**
 * Writes a result's one file to worker 0's stream, as it comes. Bytes cannot be taken back, so a format with an end
 * gets its last ones only at the commit: its reader then finds a failed job's output cut short, and never merely shorter.
 */
final class StreamCommit implements CommitProtocol {
    /** Arrow's end marker and one byte more, since its readers also accept a stream that ends between messages. */
    private static final int HELD_BYTES = 9;

    private final OutputStream out;
    private final int heldBytes;
    private final ByteBuffer buffer = ByteBuffer.allocate(64 << 10);

    StreamCommit(OutputStream out, OutputFolder destination) {
        this.out = out;
        heldBytes = destination.format().isText() && destination.codec().equals("none") ? 0 : HELD_BYTES;
    }

    @Override
    public String prepare() {
        return "";
    }

    @Override
    public void join(String prepared) {}

    @Override
    public WritableByteChannel create(String name) {
        return new WritableByteChannel() {
            @Override
            public int write(ByteBuffer bytes) throws IOException {
                if (!buffer.hasRemaining()) {
                    sendAllBut(heldBytes);
                }
                int count = Math.min(bytes.remaining(), buffer.remaining());
                buffer.put(bytes.slice(bytes.position(), count));
                bytes.position(bytes.position() + count);
                return count;
            }

            @Override
            public boolean isOpen() {
                return true;
            }

            @Override
            public void close() throws IOException {
                sendAllBut(heldBytes);
            }
        };
    }

    private void sendAllBut(int kept) throws IOException {
        int count = Math.max(0, buffer.position() - kept);
        buffer.flip().position(count);
        try {
            out.write(buffer.array(), 0, count);
            out.flush();
        } finally {
            buffer.compact();
        }
    }

    @Override
    public List<WrittenFile> sync(List<WrittenFile> own) {
        return own;
    }

    @Override
    public void publish(List<WrittenFile> all) throws IOException {
        sendAllBut(0);
    }

    @Override
    public void cleanUp(List<WrittenFile> voted) {}
}
