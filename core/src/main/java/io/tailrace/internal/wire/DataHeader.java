package io.tailrace.internal.wire;

/**
 * What is known of a data frame before its payload is read.
 *
 * @param sequence its number on the link
 * @param query the digest of its query's id
 * @param from the rank of the member that sent it
 * @param label its stream, lane and charge
 * @param rows the rows that the block claims to hold
 * @param bytes the size of the payload
 * @param rawBytes the size that the block claims to have once decoded
 */
public record DataHeader(
        long sequence, Digest query, int from, Message.Label label, int rows, int bytes, int rawBytes) {}
