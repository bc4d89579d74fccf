package io.tailrace.internal.receive;

import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.profile.Counter;
import io.tailrace.spec.Exchange;
import java.util.ArrayList;
import java.util.List;

/**
 * A receiver's queues, and the rule for when each has ended. A merging receiver has a lane for each sender, one with
 * driver-level shuffle a lane for each driver, and any other one lane for all. Not thread-safe.
 */
final class ReceiverLanes {
    private final List<Lane> lanes = new ArrayList<>();
    private final boolean merging;
    private final QueryContext context;
    private final SenderStates senders;
    private final BufferAccounting buffer;
    private final WaitingDrivers waiters;

    private int unsettled;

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
        unsettled = merging ? exchange.senders().size() : shared ? 1 : drivers;
        for (int index = 0; index < unsettled; index++) {
            lanes.add(new Lane(index, shared ? drivers : 1));
        }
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
        return lanes.get(merging ? sender : lane);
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
        for (Lane lane : merging ? List.of(lanes.get(sender)) : senders.areAllOver() ? lanes : List.<Lane>of()) {
            settleIfOver(lane, deferred);
            if (lane.hasNext()) {
                waiters.wakeAll(lane, deferred);
            }
        }
    }

    void settleIfOver(Lane lane, DeferredActions deferred) {
        boolean fed = merging ? !senders.isOver(lane.index) : !senders.areAllOver();
        if (!lane.settled && lane.isEmpty() && (lane.readers == 0 || !fed)) {
            lane.settled = true;
            unsettled--;
            waiters.wakeAll(lane, deferred);
        }
    }

    boolean areAllSettled() {
        return unsettled == 0;
    }
}
