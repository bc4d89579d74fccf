package io.tailrace.internal.column;

import io.tailrace.spec.Exchange;

/**
 * Where blocks are cut.
 *
 * @param exchange its name, for messages
 * @param bytes only a block of one row may be larger, up to {@code rowBytes}
 */
public record BlockLimits(String exchange, int rows, int bytes, int rowBytes) {
    public static BlockLimits of(Exchange exchange, int bytes) {
        return new BlockLimits(exchange.name(), exchange.batchRows(), bytes, exchange.maxRowBytes());
    }

    BlockLimits withSize(int newRows, int newBytes) {
        return new BlockLimits(exchange, newRows, newBytes, rowBytes);
    }
}
