package io.tailrace.internal.receive;

import io.tailrace.internal.block.Block;
import java.util.ArrayDeque;

/**
 * One queue of a receiver, guarded by its {@link ReceiverEndpoint}. Blocks leave in the order in which they came:
 *
 * <pre>driver &lt;- on disk &lt;- being written to disk &lt;- in memory &lt;- senders</pre>
 */
final class Lane {
    static final int ALL_SENDERS = -1;

    /** A block in memory, and the credit that it holds. */
    record Queued(Block block, int sender, int charge, boolean oversized, boolean trusted) {}

    final int index;

    /** The sender that feeds it in a merge, and otherwise {@link #ALL_SENDERS}. */
    final int sender;

    final ArrayDeque<Queued> queue = new ArrayDeque<>(4);

    /** The drivers that have not closed their source. */
    int readers;

    long queuedRows;
    long queuedBytes;
    long spilledBlocks;
    long spilledRows;
    boolean spilling;

    /** When a block was last taken, or the lane last stopped being empty. */
    long unreadSinceNanos;

    /** Set once the lane will never yield another block. */
    boolean settled;

    Lane(int index, int readers, int sender) {
        this.sender = sender;
        this.index = index;
        this.readers = readers;
    }

    void addLast(Queued queued) {
        queue.addLast(queued);
        count(queued, 1);
    }

    void addFirst(Queued queued) {
        queue.addFirst(queued);
        count(queued, 1);
    }

    Queued removeFirst() {
        Queued queued = queue.removeFirst();
        count(queued, -1);
        return queued;
    }

    private void count(Queued queued, int sign) {
        queuedRows += (long) sign * queued.block().rows();
        queuedBytes += (long) sign * queued.charge();
    }

    boolean hasNext() {
        return spilledBlocks > 0 || (!spilling && !queue.isEmpty());
    }

    boolean isEmpty() {
        return spilledBlocks == 0 && !spilling && queue.isEmpty();
    }
}
