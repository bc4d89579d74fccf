package io.tailrace.internal.send;

import io.tailrace.internal.block.Block;

/** A block on its way to one partition or several, and the budget that it holds until the last has it. Not thread-safe. */
final class SharedBlock {
    final int rows;
    final int bytes;
    final int rawBytes;
    final long heldBytes;

    private final Block block;
    private int copiesLeft;
    private int unsettled;

    /** Takes ownership of the block, to hand it out exactly {@code copies} times. */
    SharedBlock(Block block, int copies) {
        this.block = block;
        rows = block.rows();
        bytes = block.bytes();
        rawBytes = block.rawBytes();
        heldBytes = block.retainedBytes();
        copiesLeft = copies;
        unsettled = copies;
    }

    /** A handle that the caller owns. */
    Block nextCopy() {
        return --copiesLeft == 0 ? block : block.share();
    }

    /** One copy has been delivered or dropped. Returns the bytes that this frees. */
    long settle() {
        return --unsettled == 0 ? heldBytes : 0;
    }
}
