package io.tailrace;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.meter.LiveCounters;
import io.tailrace.internal.receive.ReceivedBlock;
import io.tailrace.internal.sort.BlockMerger;
import io.tailrace.profile.Counter;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The merge of each sender's lane. It takes from a lane, and waits for one, only when the merge cannot go on without it. */
final class MergingBlockSupplier implements BlockSupplier {
    /** While it skips an offset, a poll returns after this many blocks to let other drivers run. */
    private static final int MAX_BLOCKS_PER_POLL = 64;

    private final List<BlockSupplier> lanes;
    private final BlockMerger merger;
    private final LiveCounters counters;

    /** Rows taken from the lanes and not yielded. Those left at the end were skipped by the offset or cut off. */
    private long rowsHeld;

    /** Takes ownership of the merger, and of the lanes, which are in the order of their senders. */
    MergingBlockSupplier(List<BlockSupplier> lanes, BlockMerger merger, LiveCounters counters) {
        this.lanes = lanes;
        this.merger = merger;
        this.counters = counters;
    }

    @Override
    public @Nullable ReceivedBlock next() {
        Block merged = merger.poll();
        int blocks = 0;
        while (merged == null && !merger.isFinished() && blocks++ < lanes.size() + MAX_BLOCKS_PER_POLL && supply()) {
            merged = merger.poll();
        }
        if (merged == null) {
            // Merged rows do not wait for a sender that has gone quiet.
            merger.flush();
            merged = merger.poll();
        }
        rowsHeld -= merged == null ? 0 : merged.rows();
        return merged == null ? null : new ReceivedBlock(merged, true);
    }

    /** Gives the merge the next block or the end of the sender that it needs. Returns false if neither has come. */
    private boolean supply() {
        ReceivedBlock taken = wanted().next();
        if (taken != null) {
            rowsHeld += taken.block().rows();
            merger.offer(taken.block(), taken.trusted());
        } else if (wanted().isExhausted()) {
            merger.end();
        } else {
            return false;
        }
        return true;
    }

    @Override
    public boolean isExhausted() {
        while (merger.isWaiting() && wanted().isExhausted()) {
            merger.end();
        }
        return merger.isFinished();
    }

    @Override
    public CompletableFuture<Void> ready() {
        return merger.isWaiting() ? wanted().ready() : CompletableFuture.completedFuture(null);
    }

    private BlockSupplier wanted() {
        return lanes.get(merger.wanted());
    }

    @Override
    public void close() {
        counters.add(Counter.ROWS_DROPPED, rowsHeld);
        merger.close();
        lanes.forEach(BlockSupplier::close);
    }
}
