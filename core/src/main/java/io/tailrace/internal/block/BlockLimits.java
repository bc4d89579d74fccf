package io.tailrace.internal.block;

/**
 * Where blocks are cut.
 *
 * @param exchange its name, for messages
 * @param bytes only a block of one row may be larger, up to {@code rowBytes}
 */
public record BlockLimits(String exchange, int rows, int bytes, int rowBytes) {
    public BlockLimits withSize(int newRows, int newBytes) {
        return new BlockLimits(exchange, newRows, newBytes, rowBytes);
    }
}
