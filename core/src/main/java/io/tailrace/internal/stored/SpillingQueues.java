package io.tailrace.internal.stored;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.spill.SpillFile;
import io.tailrace.internal.spill.SpillFolder;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A queue of blocks for each lane: in memory up to a limit, and from then on in one file. It is filled, then emptied. */
final class SpillingQueues implements AutoCloseable {
    private final Map<Integer, ArrayDeque<Block>> held = new HashMap<>();
    private final long limitBytes;
    private final SpillFile file;
    private final BlockAllocator memory;
    private long heldBytes;
    private boolean spilling;

    SpillingQueues(long limitBytes, SpillFolder folder, BlockAllocator memory) {
        this.limitBytes = limitBytes;
        this.memory = memory;
        file = new SpillFile(folder);
    }

    /** Borrows the block. */
    void add(int lane, Block block) {
        // A lane's blocks in memory all come before those in the file, so there is no way back.
        spilling |= heldBytes + BufferPool.capacityFor(block.bytes()) > limitBytes;
        if (spilling) {
            if (file.append(lane, List.of(block)) != 1) {
                throw new ExchangeException(ExchangeException.Kind.SPILL, "A spill file has reached its quota.");
            }
            return;
        }
        boolean tight = block.retainedBytes() <= block.bytes() * 5L / 4;
        Block kept = tight ? block.share() : block.copyInto(memory.allocate(block.bytes()));
        held.computeIfAbsent(lane, key -> new ArrayDeque<>(2)).add(kept);
        heldBytes += kept.retainedBytes();
    }

    /** The lane's oldest block, which the caller owns, or null. */
    @Nullable
    Block take(int lane) {
        ArrayDeque<Block> queue = held.get(lane);
        Block block = queue == null ? null : queue.poll();
        if (block == null) {
            return spilling ? file.take(lane, memory) : null;
        }
        heldBytes -= block.retainedBytes();
        return block;
    }

    long heldBytes() {
        return heldBytes;
    }

    @Override
    public void close() {
        held.values().forEach(queue -> queue.forEach(Block::close));
        held.clear();
        file.close();
    }
}
