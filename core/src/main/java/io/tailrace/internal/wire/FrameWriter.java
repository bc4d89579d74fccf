package io.tailrace.internal.wire;

import io.netty.buffer.ByteBuf;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.SharedRing;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Turns one connection's frames into bytes. Blocks that follow each other share a frame on the wire, and its payload goes
 * through the connection's ring if it has one. Not thread-safe.
 *
 * <pre>prefix | BLOCKS, then a size, a checksum and a DATA header for each block | the blocks</pre>
 */
public final class FrameWriter implements AutoCloseable {
    /** Takes the bytes, in order. */
    public interface Output {
        /** The buffer to append to. */
        ByteBuf tail();

        /** Appends a part of a block, which it must copy or retain. */
        void append(ArrowBuf part);
    }

    /** The ring is free up to {@code position} once the message {@code sequence} has been acknowledged. */
    private record Mark(long sequence, long position) {}

    private final Output output;
    private final boolean checksumsPayloads;
    private final List<Frame.Numbered> blocks = new ArrayList<>();
    private final ArrayDeque<Mark> marks = new ArrayDeque<>();

    private int payloadBytes;
    private boolean payloadInRing;
    private @Nullable SharedRing ring;
    private long ringWritten;
    private long ringFreed;
    private Frame.@Nullable Numbered waiting;

    /** Payloads need no checksum under TLS, which has its own. */
    public FrameWriter(Output output, boolean checksumsPayloads) {
        this.output = output;
        this.checksumsPayloads = checksumsPayloads;
    }

    /** From now on blocks go through this ring, which the writer then owns, unless they are larger than it. */
    public void useRing(SharedRing shared) {
        ring = shared;
    }

    /** Takes ownership of the frame. Call {@link #endFrame} after the last, and write no message while blocked. */
    public void write(Frame frame) {
        if (frame instanceof Frame.Numbered numbered && numbered.block() != null) {
            add(numbered);
        } else {
            endFrame();
            writeAlone(frame, output.tail());
        }
    }

    /** Appends a frame that has no block. */
    public static void writeAlone(Frame frame, ByteBuf out) {
        int start = out.writerIndex();
        FrameEncoder.header(frame, out.writeZero(Protocol.PREFIX_BYTES));
        setPrefix(out, start, 0);
    }

    private void add(Frame.Numbered frame) {
        Block block = Objects.requireNonNull(frame.block());
        waiting = frame;
        SharedRing shared = ring != null && block.bytes() <= ring.capacity() ? ring : null;
        if (shared != null && ringWritten + block.bytes() - ringFreed > shared.capacity()) {
            return;
        }
        if (payloadInRing != (shared != null)
                || blocks.size() == Protocol.MAX_BLOCKS_PER_FRAME
                || block.bytes() > Protocol.MAX_PAYLOAD_BYTES - payloadBytes) {
            endFrame();
        }
        blocks.add(frame);
        waiting = null;
        payloadBytes += block.bytes();
        payloadInRing = shared != null;
        if (shared != null) {
            shared.write(block);
            ringWritten += block.bytes();
            marks.add(new Mark(frame.sequence(), ringWritten));
        }
    }

    /** Whether a block waits for room in the ring. */
    public boolean isBlocked() {
        return waiting != null;
    }

    /** The peer has copied the blocks up to this message out of the ring. A block that waited may follow them. */
    public void acknowledged(long sequence) {
        while (!marks.isEmpty() && marks.element().sequence() <= sequence) {
            ringFreed = marks.remove().position();
        }
        if (waiting != null) {
            add(waiting);
        }
    }

    /** The size of the blocks in the unfinished frame. */
    public int payloadBytes() {
        return payloadBytes;
    }

    /** The total that has gone through the ring. */
    public long ringBytes() {
        return ringWritten;
    }

    /** Outputs the frame of the blocks so far, if there are any. */
    public void endFrame() {
        if (blocks.isEmpty()) {
            return;
        }
        ByteBuf out = output.tail();
        int start = out.writerIndex();
        out.writeZero(Protocol.PREFIX_BYTES).writeByte(payloadInRing ? Protocol.RING_BLOCKS : Protocol.BLOCKS);
        for (Frame.Numbered frame : blocks) {
            Block block = Objects.requireNonNull(frame.block());
            out.writeInt(block.bytes()).writeInt(checksumsPayloads && !payloadInRing ? Protocol.checksum(block) : 0);
            int header = out.writeInt(0).writerIndex();
            FrameEncoder.header(frame, out);
            out.setInt(header - Integer.BYTES, out.writerIndex() - header);
        }
        setPrefix(out, start, payloadBytes);
        for (int i = 0; i < blocks.size() && !payloadInRing; i++) {
            Objects.requireNonNull(blocks.get(i).block()).parts().forEach(output::append);
        }
        discardBlocks();
    }

    private static void setPrefix(ByteBuf out, int start, int payloadBytes) {
        int headerBytes = out.writerIndex() - start - Protocol.PREFIX_BYTES;
        out.setInt(start, headerBytes);
        out.setInt(start + 4, payloadBytes);
        out.setInt(start + 8, Protocol.checksum(out.nioBuffer(start + Protocol.PREFIX_BYTES, headerBytes)));
        out.setInt(start + 12, Protocol.checksum(out.nioBuffer(start, 12)));
    }

    private void discardBlocks() {
        blocks.forEach(Frame.Numbered::discard);
        blocks.clear();
        payloadBytes = 0;
    }

    /** Frees what has not been output, and the ring. */
    @Override
    public void close() {
        discardBlocks();
        if (waiting != null) {
            waiting.discard();
            waiting = null;
        }
        if (ring != null) {
            ring.close();
            ring = null;
        }
    }
}
