package io.tailrace.internal.receive;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.meter.JfrEvents;
import io.tailrace.internal.spill.SpillFile;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.profile.Counter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Moves the unread lanes of a full receiver to disk, on a background thread. Its state is guarded by the receiver's
 * lock, which it never holds while it touches the disk.
 */
final class LaneSpiller {
    /** The most that is written before its credit goes back. */
    private static final long MAX_ROUND_BYTES = 2 << 20;

    private record Run(Lane lane, List<Lane.Queued> blocks) {}

    private final Object lock;
    private final QueryContext context;
    private final String receiver;
    private final SpillFolder folder;
    private final SpillFile file;
    private final ReceiverLanes lanes;
    private final BufferAccounting buffer;
    private final BiConsumer<Lane, DeferredActions> laneChanged;

    private boolean running;
    private boolean timerSet;
    private boolean atQuota;
    private int nextLane;

    LaneSpiller(
            Object lock,
            QueryContext context,
            String receiver,
            SpillFolder folder,
            ReceiverLanes lanes,
            BufferAccounting buffer,
            BiConsumer<Lane, DeferredActions> laneChanged) {
        this.lock = lock;
        this.context = context;
        this.receiver = receiver;
        this.folder = folder;
        this.lanes = lanes;
        this.buffer = buffer;

        this.laneChanged = laneChanged;
        file = new SpillFile(folder);
    }

    /** Spills the lane if it is due. Call under the lock when the receiver may be full, or gains a block while full. */
    void consider(Lane lane) {
        if (buffer.isFull() && !running) {
            if (!atQuota && isIdle(lane, context.clock().nanoTime())) {
                start();
            } else {
                lookLater();
            }
        }
    }

    /** The same for any lane that is due. */
    void consider() {
        long now = context.clock().nanoTime();
        consider(
                lanes.all().stream().filter(lane -> isIdle(lane, now)).findAny().orElse(lanes.get(0)));
    }

    private boolean isIdle(Lane lane, long nowNanos) {
        return !lane.queue.isEmpty() && nowNanos - lane.unreadSinceNanos >= folder.delayNanos();
    }

    private void start() {
        running = true;
        context.clock().offload(this::run);
    }

    private void lookLater() {
        if (!timerSet) {
            timerSet = true;
            context.clock()
                    .schedule(this::lookAgain, Math.max(folder.delayNanos() / 2, WaitingDrivers.WAKE_DELAY_NANOS));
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
            long startNanos = context.clock().nanoTime();
            try {
                if (failure == null) {
                    written = file.append(
                            run.lane().index,
                            run.blocks().stream().map(Lane.Queued::block).toList());
                }
            } catch (RuntimeException | Error e) {
                failure = e;
            }
            if (written > 0) {
                long bytes = run.blocks().stream()
                        .limit(written)
                        .mapToLong(queued -> queued.block().bytes())
                        .sum();
                JfrEvents.spilled(context.id(), receiver, bytes, context.clock().nanoTime() - startNanos);
            }
            settle(run, written);
        }
        if (failure != null) {
            context.fail(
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
            long now = context.clock().nanoTime();
            long bytes = 0;
            for (int seen = 0; seen < lanes.all().size() && bytes < MAX_ROUND_BYTES; seen++) {
                Lane lane = lanes.get(nextLane);
                nextLane = (nextLane + 1) % lanes.all().size();
                if (isIdle(lane, now)) {
                    List<Lane.Queued> blocks = new ArrayList<>();
                    while (!lane.queue.isEmpty() && bytes < MAX_ROUND_BYTES) {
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
        DeferredActions deferred = new DeferredActions();
        synchronized (lock) {
            atQuota = written < run.blocks().size();
            for (Lane.Queued queued : run.blocks().subList(0, written)) {
                lane.spilledBlocks++;
                lane.spilledRows += queued.block().rows();
                buffer.counters.add(Counter.SPILLED_BYTES, queued.block().bytes());
                queued.block().close();
                buffer.leave(queued, deferred);
                context.progress();
            }
            for (int i = run.blocks().size() - 1; i >= written; i--) {
                lane.addFirst(run.blocks().get(i));
            }
            lane.spilling = false;
            if (lane.readers == 0) {
                lanes.drain(lane, deferred);
                drop(lane);
            }
            laneChanged.accept(lane, deferred);
        }
        deferred.run();
    }

    /** With no lock held. Returns null if the lane has been dropped meanwhile. */
    @Nullable
    Block take(Lane lane) {
        return file.take(lane.index, context.memory());
    }

    /** Under the lock, for a lane that nobody will read again. */
    void drop(Lane lane) {
        context.clock().offload(() -> file.drop(lane.index));
    }

    /** Under the lock. It works in the background: the file may be busy, and the caller may be an I/O thread. */
    void close() {
        context.clock().offload(file::close);
    }

    /** Under the lock: a clause for a stall's message, or nothing. */
    String obstacle() {
        return atQuota ? ", and its node has reached the spill quota of " + folder.quotaBytes() + " bytes" : "";
    }
}
