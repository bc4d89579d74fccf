package io.tailrace.simulation;

import io.tailrace.internal.transport.Connection;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.FrameDecoder;
import io.tailrace.internal.wire.Protocol;
import io.tailrace.internal.wire.WireException;
import io.tailrace.testing.RawPeer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;

/** One end of a simulated connection. Frames cross it as bytes, through the real encoder and decoder. */
final class SimulatedConnection implements Connection {
    private static final int WINDOW_BYTES = 16 << 10;

    private final EventSimulator simulator;
    private final NetworkFaults faults;
    private final SimulatedNetwork.Host host;
    private final Listener listener;
    private final FrameDecoder decoder;
    private final ArrayDeque<Runnable> tasks = new ArrayDeque<>();
    private final List<Frame> blocks = new ArrayList<>();
    private final List<byte[]> unflushed = new ArrayList<>();

    private SimulatedConnection other;
    private long inOrderNanos;
    private long latestNanos;
    private int blockBytes;
    private int bytesInFlight;
    private boolean closed;

    SimulatedConnection(EventSimulator simulator, NetworkFaults faults, SimulatedNetwork.Host host, Listener listener) {
        this.simulator = simulator;
        this.faults = faults;
        this.host = host;
        this.listener = listener;
        decoder = new FrameDecoder(listener, true);
        decoder.feed(ByteBuffer.wrap(Protocol.preamble()));
    }

    void open(SimulatedConnection peer) {
        other = peer;
        host.connections.add(this);
        listener.opened(this);
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
        simulator.after(simulator.jitter(200 * EventSimulator.MICROSECOND), this::runTask);
    }

    /** At once half of the time, as a real connection does when no other thread is writing. */
    @Override
    public void executeWrite(Runnable task) {
        Runnable unlessClosed = () -> {
            if (!closed) {
                task.run();
            }
        };
        if (simulator.random.nextBoolean()) {
            unlessClosed.run();
        } else {
            execute(unlessClosed);
        }
    }

    @Override
    public Optional<SameHost> sameHost() {
        return Optional.empty();
    }

    private void runTask() {
        if (!tasks.isEmpty()) {
            guarded(tasks.remove());
        }
    }

    /** Any other exception is a bug, and ends the simulation. */
    private void guarded(Runnable task) {
        try {
            task.run();
        } catch (WireException e) {
            shut(e);
        }
    }

    @Override
    public void write(Frame frame) {
        if (frame instanceof Frame.Numbered numbered && numbered.block() != null) {
            blocks.add(frame);
            blockBytes += numbered.block().bytes();
        } else {
            endBlocks();
            encode(frame);
        }
    }

    private void endBlocks() {
        if (!blocks.isEmpty()) {
            encode(blocks.toArray(Frame[]::new));
            blocks.clear();
            blockBytes = 0;
        }
    }

    private void encode(Frame... frames) {
        byte[] bytes = RawPeer.bytesOf(frames);
        unflushed.add(bytes);
        bytesInFlight += bytes.length;
    }

    @Override
    public void flush() {
        endBlocks();
        Random random = simulator.random;
        for (byte[] frame : closed ? List.<byte[]>of() : unflushed) {
            long arrival = Math.max(inOrderNanos, simulator.now() + simulator.jitter(faults.delayNanos));
            inOrderNanos = arrival;
            if (random.nextDouble() < faults.reorder) {
                arrival += simulator.jitter(4 * faults.delayNanos);
            }
            at(arrival, () -> arrive(frame, frame.length));
            if (random.nextDouble() < faults.repeat) {
                at(arrival + simulator.jitter(4 * faults.delayNanos), () -> arrive(frame, 0));
            }
        }
        unflushed.clear();
    }

    private void at(long nanos, Runnable task) {
        latestNanos = Math.max(latestNanos, nanos);
        simulator.after(nanos - simulator.now(), task);
    }

    private void arrive(byte[] frame, int windowBytes) {
        if (host.unplugged || other.host.unplugged) {
            return;
        }
        Random random = simulator.random;
        if (!faults.breaks(random)) {
            other.read(ByteBuffer.wrap(frame));
        } else if (random.nextBoolean()) {
            byte[] damaged = frame.clone();
            damaged[random.nextInt(frame.length)] ^= (byte) (1 << random.nextInt(8));
            other.read(ByteBuffer.wrap(damaged));
        } else {
            other.read(ByteBuffer.wrap(frame, 0, random.nextInt(frame.length + 1)));
            other.shut(new IOException("Connection reset"));
        }
        boolean wasWritable = isWritable();
        bytesInFlight -= windowBytes;
        if (!wasWritable && isWritable()) {
            guarded(listener::writable);
        }
    }

    private void read(ByteBuffer bytes) {
        if (!closed) {
            guarded(() -> {
                decoder.feed(bytes);
                listener.burstEnded(decoder.isAmongBlocks());
            });
        }
    }

    @Override
    public boolean isWritable() {
        return !closed && bytesInFlight + blockBytes < WINDOW_BYTES;
    }

    @Override
    public String peer() {
        return "a simulated peer";
    }

    @Override
    public void close() {
        execute(() -> shut(null));
    }

    /** As an event loop does when it shuts down. */
    void runTasksAndShut() {
        while (!tasks.isEmpty()) {
            runTask();
        }
        shut(null);
    }

    /** The other end hears of it after what is already on its way. */
    void shut(Throwable cause) {
        if (!closed) {
            closed = true;
            host.connections.remove(this);
            decoder.close();
            listener.closed(cause);
            at(Math.max(latestNanos, simulator.now()) + simulator.jitter(faults.delayNanos), () -> {
                if (!host.unplugged && !other.host.unplugged) {
                    other.shut(null);
                }
            });
        }
    }
}
