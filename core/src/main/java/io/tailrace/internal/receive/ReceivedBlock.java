package io.tailrace.internal.receive;

import io.tailrace.internal.block.Block;

/**
 * A block that a driver now owns, charged to the query.
 *
 * @param block still encoded, if it was
 * @param trusted whether this node made it, so that it needs no checking
 */
public record ReceivedBlock(Block block, boolean trusted) {}
