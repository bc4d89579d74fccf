package io.tailrace.internal.transport.netty;

import io.netty.channel.Channel;
import io.tailrace.internal.block.SharedRing;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.FrameWriter;
import io.tailrace.internal.wire.Protocol;
import io.tailrace.profile.NodeMetric;
import java.nio.channels.SocketChannel;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The writing half of a {@link NettyConnection}. Its lock lets one thread at a time write, and is never held while
 * waiting for the socket or calling the listener. A thread that finds it taken leaves its task for the holder to pass on.
 */
final class ConnectionWriter {
    /** Little enough that bytes are still in cache from their checksum when the kernel copies them. */
    private static final int MAX_UNWRITTEN_BYTES = 1 << 20;

    private final Channel channel;
    private final Executor eventLoop;
    private final Runnable onWritable;
    private final NodeMeters meters;
    private final boolean anyThreadWrites;
    private final SocketOutput output;
    private final FrameWriter frames;
    private final ReentrantLock lock = new ReentrantLock();
    private final AtomicReference<@Nullable Runnable> waitingTask = new AtomicReference<>();
    private final AtomicBoolean refused = new AtomicBoolean();

    private volatile int limitBytes = MAX_UNWRITTEN_BYTES;
    private long countedSocketBytes;
    private long countedRingBytes;
    private boolean closed;

    ConnectionWriter(Channel channel, boolean plain, Executor eventLoop, Runnable onWritable, NodeMeters meters) {
        this.channel = channel;
        this.eventLoop = eventLoop;
        this.onWritable = onWritable;
        this.meters = meters;
        SocketChannel socket = plain ? SocketType.jdkSocket(channel) : null;
        anyThreadWrites = socket != null;
        output = new SocketOutput(channel, socket, this::reportIfWritable);
        frames = new FrameWriter(output, plain);
    }

    /** Runs the task with the lock held: here and now if it can, and otherwise on the event loop. */
    void execute(Runnable task) {
        waitingTask.set(task);
        if (anyThreadWrites) {
            runWaitingTask();
        } else {
            eventLoop.execute(this::runWaitingTask);
        }
    }

    private void runWaitingTask() {
        if (lock.tryLock()) {
            try {
                Runnable task = waitingTask.getAndSet(null);
                if (task != null && !closed) {
                    task.run();
                }
            } catch (RuntimeException | Error e) {
                close(); // A message may have been lost, so none may follow it on this connection.
                eventLoop.execute(() -> channel.pipeline().fireExceptionCaught(e));
            } finally {
                unlock();
            }
        }
    }

    private void unlock() {
        lock.unlock();
        if (waitingTask.get() != null && !lock.isHeldByCurrentThread()) {
            eventLoop.execute(this::runWaitingTask);
        }
    }

    /** Returns false, without running the action, if the connection has closed. */
    private boolean ifOpen(Runnable action) {
        lock.lock();
        try {
            if (closed) {
                return false;
            }
            action.run();
            return true;
        } catch (RuntimeException | Error e) {
            close(); // Bytes may have been lost, so none may follow them.
            throw e;
        } finally {
            unlock();
        }
    }

    void writePreamble() {
        ifOpen(() -> output.tail().writeBytes(Protocol.preamble()));
    }

    void write(Frame frame) {
        if (!ifOpen(() -> frames.write(frame)) && frame instanceof Frame.Numbered numbered) {
            numbered.discard();
        }
    }

    void useRing(SharedRing ring) {
        boolean taken = ifOpen(() -> {
            frames.useRing(ring);
            // The peer empties one half of the ring while the other is filled.
            limitBytes = Math.min(MAX_UNWRITTEN_BYTES, ring.capacity() / 2);
        });
        if (!taken) {
            ring.close();
        }
    }

    void acknowledged(long sequence) {
        ifOpen(() -> frames.acknowledged(sequence));
    }

    void flush() {
        ifOpen(this::flushLocked);
    }

    private void flushLocked() {
        frames.endFrame();
        boolean written = output.writeDirectly();
        long ringBytes = frames.ringBytes() - countedRingBytes;
        meters.add(NodeMetric.TOTAL_SENT_BYTES, output.totalBytes() - countedSocketBytes + ringBytes);
        meters.add(NodeMetric.TOTAL_SHARED_MEMORY_BYTES, ringBytes);
        countedSocketBytes = output.totalBytes();
        countedRingBytes = frames.ringBytes();
        if (written) {
            return;
        } else if (channel.eventLoop().inEventLoop()) {
            output.passToChannel();
        } else {
            eventLoop.execute(() -> {
                flush();
                reportIfWritable();
            });
        }
    }

    boolean isWritable() {
        lock.lock();
        try {
            if (closed || frames.isBlocked()) {
                return false;
            } else if (hasRoom()) {
                return true;
            }
            refused.set(true);
            return hasRoom(); // The channel may have emptied before it could see the flag.
        } finally {
            unlock();
        }
    }

    private boolean hasRoom() {
        return frames.payloadBytes() + output.unwrittenBytes() < limitBytes;
    }

    private void reportIfWritable() {
        if (output.bytesInChannel() <= limitBytes / 2 && refused.getAndSet(false)) {
            eventLoop.execute(onWritable);
        }
    }

    /** Once this returns, no task is running and none will. */
    void close() {
        ifOpen(() -> {
            closed = true;
            frames.close();
            output.close();
        });
    }
}
