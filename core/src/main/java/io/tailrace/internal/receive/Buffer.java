package io.tailrace.internal.receive;

import io.tailrace.internal.meter.Tally;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.QueryPort;
import io.tailrace.profile.Counter;
import io.tailrace.profile.NodeMetric;

/** Updates a receiver's credit and counters as blocks enter and leave its buffer. Not thread-safe. */
final class Buffer {
    private final QueryPort port;
    private final CreditLedger ledger;
    private final Tally tally;

    private long bufferedBytes;
    private boolean withholding;
    private long withholdingSinceNanos;

    Buffer(QueryPort port, CreditLedger ledger, Tally tally) {
        this.port = port;
        this.ledger = ledger;
        this.tally = tally;
    }

    void enter(Lane.Queued queued) {
        ledger.arrive(queued.sender(), queued.charge(), queued.oversized());
        count(queued, 1);
    }

    /** Call once the block's memory has left the receiver's reservation, because its credit may be used at once. */
    void leave(Lane.Queued queued, Afterwards afterwards) {
        ledger.free(queued.sender(), queued.charge(), queued.oversized(), afterwards);
        count(queued, -1);
    }

    void discard(Lane.Queued queued, Afterwards afterwards) {
        tally.add(Counter.ROWS_DROPPED, queued.block().rows());
        queued.block().close();
        leave(queued, afterwards);
    }

    private void count(Lane.Queued queued, int sign) {
        port.meters().add(NodeMetric.BUFFERED_BYTES, (long) sign * queued.charge());
        if (!queued.oversized()) {
            bufferedBytes += (long) sign * queued.charge();
            tally.raiseTo(Counter.PEAK_BUFFERED_BYTES, bufferedBytes);
        }
    }

    /** Returns false if the demand breaks the protocol. */
    boolean demand(int sender, long position, int oversizedBytes, Afterwards afterwards) {
        boolean honest = ledger.demand(sender, position, oversizedBytes, afterwards);
        if (ledger.isWaiting(sender)) {
            tally.add(Counter.CREDIT_WITHHELD_COUNT, 1);
        }
        withhold(ledger.isWithholding());
        return honest;
    }

    void serve(boolean eager, Afterwards afterwards) {
        if (withholding) {
            ledger.serve(eager, afterwards);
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
            withholdingSinceNanos = port.clock().nanoTime();
        } else if (withholding && !now) {
            tally.add(Counter.CREDIT_WITHHELD_NANOS, port.clock().nanoTime() - withholdingSinceNanos);
        }
        withholding = now;
    }
}
