package io.tailrace.internal.transport;

import io.tailrace.internal.block.SharedRing;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.FrameDecoder;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Frames in both directions. Use it on its thread or in a task of {@link #executeWrite}, unless a method says otherwise. */
public interface Connection {
    /** Any thread: runs the task later on the connection's thread, unless the transport has closed. */
    void execute(Runnable task);

    /**
     * Any thread: runs a task that only writes, perhaps at once on this thread. No two run together, and none runs during
     * or after {@link Listener#closed}. Give the next only once this one has started.
     */
    void executeWrite(Runnable task);

    /** Queues the frame, taking ownership of its block if it has one. */
    void write(Frame frame);

    void flush();

    /** False while much is queued. {@link Listener#writable} is called when that ends. */
    boolean isWritable();

    /** Present if the connection does not leave this host. */
    Optional<SameHost> sameHost();

    /** The peer's address, for messages. */
    String peer();

    /** Any thread: closes it later, on its thread. */
    void close();

    /** Lets blocks bypass the socket, while their headers and all other frames still use it. */
    interface SameHost {
        /** The two ends see different ports if there is a proxy between them. */
        int diallerPort();

        /** Takes ownership of the ring. While it is full the connection is not writable. */
        void writeBlocksTo(SharedRing ring);

        /** Takes ownership of the ring. */
        void readBlocksFrom(SharedRing ring);

        /** Frees the room in the ring of the blocks up to this message. Follow it with a flush. */
        void acknowledged(long sequence);
    }

    /** Receives one connection's events, on its thread. A method that throws closes the connection. */
    interface Listener extends FrameDecoder.Handler {
        void opened(Connection connection);

        /** A burst of bytes has been read, whether or not it completed a frame. It may have ended among a frame's blocks. */
        void burstEnded(boolean amongBlocks);

        void writable();

        /** The last call. A partly read payload has been freed by now. */
        void closed(@Nullable Throwable cause);
    }
}
