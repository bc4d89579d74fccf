package io.tailrace.internal.receive;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.column.Block;
import io.tailrace.internal.meter.Tally;
import io.tailrace.internal.spill.SpillFile;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.QueryPort;
import io.tailrace.profile.Counter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Moves the unread lanes of a full receiver to disk, on a background thread. Its state is guarded by the inbox's lock,
 * which it never holds while it touches the disk.
 */
final class Spiller {
    /** The most that is written before its credit goes back. */
    private static final long ROUND_BYTES = 2 << 20;

    private record Run(Lane lane, List<Lane.Queued> blocks) {}

    private final Object lock;
    private final QueryPort port;
    private final SpillFolder folder;
    private final SpillFile file;
    private final Lanes lanes;
    private final Buffer buffer;
    private final Tally tally;
    private final BiConsumer<Lane, Afterwards> laneChanged;

    private boolean running;
    private boolean timerSet;
    private boolean atQuota;
    private int nextLane;

    Spiller(
            Object lock,
            QueryPort port,
            SpillFolder folder,
            Lanes lanes,
            Buffer buffer,
            Tally tally,
            BiConsumer<Lane, Afterwards> laneChanged) {
        this.lock = lock;
        this.port = port;
        this.folder = folder;
        this.lanes = lanes;
        this.buffer = buffer;
        this.tally = tally;
        this.laneChanged = laneChanged;
        file = new SpillFile(folder);
    }

    /**
     * Starts a spill if the lane is due. Call it under the lock, whenever the receiver may have become full or has
     * gained a block while full.
     */
    void consider(Lane lane) {
        if (buffer.isFull() && !running) {
            if (!atQuota && isIdle(lane, port.clock().nanoTime())) {
                start();
            } else {
                lookLater();
            }
        }
    }

    /** The same for any lane that is due. */
    void consider() {
        long now = port.clock().nanoTime();
        consider(
                lanes.all().stream().filter(lane -> isIdle(lane, now)).findAny().orElse(lanes.get(0)));
    }

    private boolean isIdle(Lane lane, long nowNanos) {
        return !lane.queue.isEmpty() && nowNanos - lane.unreadSinceNanos >= folder.delayNanos();
    }

    private void start() {
        running = true;
        port.clock().offload(this::run);
    }

    private void lookLater() {
        if (!timerSet) {
            timerSet = true;
            port.clock().schedule(this::lookAgain, Math.max(folder.delayNanos() / 2, Waiters.PATIENCE_NANOS));
        }
    }

    private void lookAgain() {
        synchronized (lock) {
            timerSet = false;
            if (buffer.isFull() && !running) {
                start();
            }
        }
    }

    /** One round, and then another task if there may be more, so that one receiver cannot keep a worker to itself. */
    private void run() {
        List<Run> runs = pick();
        Throwable failure = null;
        for (Run run : runs) {
            int written = 0;
            try {
                if (failure == null) {
                    written = file.append(
                            run.lane().index,
                            run.blocks().stream().map(Lane.Queued::block).toList());
                }
            } catch (RuntimeException | Error e) {
                failure = e;
            }
            settle(run, written);
        }
        if (failure != null) {
            port.fail(
                    failure instanceof ExchangeException known
                            ? known
                            : new ExchangeException(ExchangeException.Kind.SPILL, "Cannot spill: " + failure, failure));
        }
        synchronized (lock) {
            running = false;
            if (!runs.isEmpty() && !atQuota) {
                consider();
            } else if (buffer.isFull()) {
                lookLater();
            }
        }
    }

    private List<Run> pick() {
        List<Run> runs = new ArrayList<>();
        synchronized (lock) {
            long now = port.clock().nanoTime();
            long bytes = 0;
            for (int seen = 0; seen < lanes.all().size() && bytes < ROUND_BYTES; seen++) {
                Lane lane = lanes.get(nextLane);
                nextLane = (nextLane + 1) % lanes.all().size();
                if (isIdle(lane, now)) {
                    List<Lane.Queued> blocks = new ArrayList<>();
                    while (!lane.queue.isEmpty() && bytes < ROUND_BYTES) {
                        blocks.add(lane.removeFirst());
                        bytes += blocks.get(blocks.size() - 1).charge();
                    }
                    lane.spilling = true;
                    runs.add(new Run(lane, blocks));
                }
            }
        }
        return runs;
    }

    private void settle(Run run, int written) {
        Lane lane = run.lane();
        Afterwards afterwards = new Afterwards();
        synchronized (lock) {
            atQuota = written < run.blocks().size();
            for (Lane.Queued queued : run.blocks().subList(0, written)) {
                lane.spilledBlocks++;
                lane.spilledRows += queued.block().rows();
                tally.add(Counter.SPILLED_BYTES, queued.block().bytes());
                queued.block().close();
                buffer.leave(queued, afterwards);
                port.progress();
            }
            for (int i = run.blocks().size() - 1; i >= written; i--) {
                lane.addFirst(run.blocks().get(i));
            }
            lane.spilling = false;
            if (lane.readers == 0) {
                lanes.drain(lane, afterwards);
                drop(lane);
            }
            laneChanged.accept(lane, afterwards);
        }
        afterwards.run();
    }

    /** With no lock held. Returns null if the lane has been dropped meanwhile. */
    @Nullable
    Block take(Lane lane) {
        return file.take(lane.index, port.memory());
    }

    /** Under the lock, for a lane that nobody will read again. */
    void drop(Lane lane) {
        port.clock().offload(() -> file.drop(lane.index));
    }

    /**
     * Under the lock. It closes the file in the background, because the file may be busy and the caller may be an I/O
     * thread.
     */
    void close() {
        port.clock().offload(file::close);
    }

    /** Under the lock: a clause for a stall's message, or nothing. */
    String obstacle() {
        return atQuota ? ", and its node has reached the spill quota of " + folder.quotaBytes() + " bytes" : "";
    }
}
