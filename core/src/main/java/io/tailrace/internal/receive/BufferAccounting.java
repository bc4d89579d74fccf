package io.tailrace.internal.receive;

import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.meter.LiveCounters;
import io.tailrace.profile.Counter;
import io.tailrace.profile.NodeMetric;

/** Updates a receiver's credit and counters as blocks enter and leave its buffer. Not thread-safe. */
final class BufferAccounting {
    private final QueryContext context;
    private final CreditLedger ledger;
    final LiveCounters counters;

    private long bufferedBytes;
    private boolean withholding;
    private long withholdingSinceNanos;

    BufferAccounting(QueryContext context, CreditLedger ledger, LiveCounters counters) {
        this.context = context;
        this.ledger = ledger;
        this.counters = counters;
    }

    void enter(Lane.Queued queued) {
        ledger.arrive(queued.sender(), queued.charge(), queued.oversized());
        count(queued, 1);
    }

    /** Call once the block's memory has left the receiver's reservation, because its credit may be used at once. */
    void leave(Lane.Queued queued, DeferredActions deferred) {
        ledger.free(queued.sender(), queued.charge(), queued.oversized(), deferred);
        count(queued, -1);
    }

    void discard(Lane.Queued queued, DeferredActions deferred) {
        counters.add(Counter.ROWS_DROPPED, queued.block().rows());
        queued.block().close();
        leave(queued, deferred);
    }

    private void count(Lane.Queued queued, int sign) {
        context.meters().add(NodeMetric.BUFFERED_BYTES, (long) sign * queued.charge());
        if (!queued.oversized()) {
            bufferedBytes += (long) sign * queued.charge();
            counters.raiseTo(Counter.PEAK_BUFFERED_BYTES, bufferedBytes);
        }
    }

    /** Returns false if the demand breaks the protocol. */
    boolean demand(int sender, long position, int oversizedBytes, DeferredActions deferred) {
        boolean valid = ledger.demand(sender, position, oversizedBytes, deferred);
        if (ledger.isWaiting(sender)) {
            counters.add(Counter.CREDIT_WITHHELD_COUNT, 1);
        }
        withhold(ledger.isWithholding());
        return valid;
    }

    /** Returns false if the sender does not have that much credit to give up. */
    boolean release(int sender, int bytes, DeferredActions deferred) {
        if (!ledger.allows(sender, bytes, false)) {
            return false;
        }
        ledger.arrive(sender, bytes, false);
        ledger.free(sender, bytes, false, deferred);
        serve(true, deferred);
        return true;
    }

    void serve(boolean eager, DeferredActions deferred) {
        if (withholding) {
            ledger.serve(eager, deferred);
            withhold(ledger.isWithholding());
        }
    }

    /** Whether a sender is waiting for room. */
    boolean isFull() {
        return withholding;
    }

    void close() {
        withhold(false);
    }

    private void withhold(boolean now) {
        if (now && !withholding) {
            withholdingSinceNanos = context.clock().nanoTime();
        } else if (withholding && !now) {
            counters.add(Counter.CREDIT_WITHHELD_NANOS, context.clock().nanoTime() - withholdingSinceNanos);
        }
        withholding = now;
    }
}
