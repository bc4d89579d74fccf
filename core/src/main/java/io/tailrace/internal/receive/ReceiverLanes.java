package io.tailrace.internal.receive;

import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.profile.Counter;
import io.tailrace.spec.Exchange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A receiver's queues, and the rule for when each has ended. A merging receiver has a lane for each sender, one with
 * driver-level shuffle a lane for each driver, and any other one lane for all. Not thread-safe.
 */
final class ReceiverLanes {
    private final List<Lane> lanes = new ArrayList<>();
    /** When merging, the lane of each sender. */
    private final Map<Integer, Lane> bySender = new HashMap<>();

    private final boolean merging;
    private final QueryContext context;
    private final SenderStates senders;
    private final BufferAccounting buffer;
    private final WaitingDrivers waiters;

    private int unsettled;

    /** Whether the driver of a merge has gone, so that the lanes of senders still to come do not matter. */
    private boolean mergeLeft;

    ReceiverLanes(
            Exchange exchange,
            QueryContext context,
            SenderStates senders,
            BufferAccounting buffer,
            WaitingDrivers waiters) {
        this.context = context;
        this.senders = senders;
        this.buffer = buffer;
        this.waiters = waiters;

        merging = exchange.isMerging();
        int drivers = exchange.driversPerReceiver();
        boolean shared = !merging && !exchange.isDriverLevel();
        if (merging) {
            senders.indexes().forEach(this::addSender);
        } else {
            unsettled = shared ? 1 : drivers;
            for (int index = 0; index < unsettled; index++) {
                lanes.add(new Lane(index, shared ? drivers : 1, Lane.ALL_SENDERS));
            }
        }
    }

    /** Gives a sender its lane, if it needs one and has none. */
    void addSender(int sender) {
        if (merging && !bySender.containsKey(sender)) {
            Lane lane = new Lane(lanes.size(), 1, sender);
            lanes.add(lane);
            bySender.put(sender, lane);
            unsettled++;
        }
    }

    void mergeLeft() {
        mergeLeft = true;
    }

    List<Lane> all() {
        return lanes;
    }

    Lane get(int index) {
        return lanes.get(index);
    }

    /** Whether a sender may address that lane. */
    boolean isAddressable(int lane) {
        return lane < (merging ? 1 : lanes.size());
    }

    Lane target(int sender, int lane) {
        return merging ? Objects.requireNonNull(bySender.get(sender)) : lanes.get(lane);
    }

    List<Lane> readBy(int driver) {
        return merging ? lanes : List.of(lanes.get(lanes.size() == 1 ? 0 : driver));
    }

    /** Queues a block, or discards it if the lane's drivers have gone. */
    void add(Lane lane, Lane.Queued queued, boolean urgent, DeferredActions deferred) {
        buffer.enter(queued);
        if (lane.readers == 0) {
            buffer.discard(queued, deferred);
            buffer.serve(true, deferred);
            return;
        }
        if (lane.isEmpty()) {
            lane.unreadSinceNanos = context.clock().nanoTime();
        }
        lane.addLast(queued);
        if (lane.hasNext() && (urgent || buffer.isFull() || waiters.isWorthWaking(lane))) {
            waiters.wakeOne(lane, deferred);
        }
    }

    /** Discards what the lane holds, permanently, and returns its credit. */
    void drain(Lane lane, DeferredActions deferred) {
        lane.readers = 0;
        while (!lane.queue.isEmpty()) {
            buffer.discard(lane.removeFirst(), deferred);
        }
        buffer.counters.add(Counter.ROWS_DROPPED, lane.spilledRows);
        lane.spilledBlocks = 0;
        lane.spilledRows = 0;
        settleIfOver(lane, deferred);
    }

    /** A sender has ended, which may end lanes. */
    void senderEnded(int sender, DeferredActions deferred) {
        mayHaveEnded(merging ? List.of(target(sender, 0)) : senders.areAllOver() ? lanes : List.of(), deferred);
    }

    void mayHaveEnded(List<Lane> candidates, DeferredActions deferred) {
        for (Lane lane : candidates) {
            settleIfOver(lane, deferred);
            if (lane.hasNext()) {
                waiters.wakeAll(lane, deferred);
            }
        }
    }

    void settleIfOver(Lane lane, DeferredActions deferred) {
        boolean fed = merging ? !senders.isOver(lane.sender) : !senders.areAllOver();
        if (!lane.settled && lane.isEmpty() && (lane.readers == 0 || !fed)) {
            lane.settled = true;
            unsettled--;
            waiters.wakeAll(lane, deferred);
        }
    }

    boolean areAllSettled() {
        return unsettled == 0 && (!merging || mergeLeft || senders.areAllKnown());
    }
}
