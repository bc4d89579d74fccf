package io.tailrace.internal.transport;

import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.FrameDecoder;
import org.jspecify.annotations.Nullable;

/** Frames in both directions. Only {@link #execute} and {@link #close} may be called off the connection's thread. */
public interface Connection {
    /** Runs the task later on the connection's thread, unless the transport has closed. */
    void execute(Runnable task);

    /** Queues the frame, taking ownership of its block if it has one. */
    void write(Frame frame);

    void flush();

    /** False while much is queued. {@link Listener#writable} is called when that ends. */
    boolean isWritable();

    /** The peer's address, for messages. */
    String peer();

    /** Closes it later, on its thread. */
    void close();

    /** Receives one connection's events, on its thread. A method that throws closes the connection. */
    interface Listener extends FrameDecoder.Handler {
        void opened(Connection connection);

        /** A burst of bytes has been read, whether or not it completed a frame. */
        void burstEnded();

        void writable();

        /** The last call. A partly read payload has been freed by now. */
        void closed(@Nullable Throwable cause);
    }
}
