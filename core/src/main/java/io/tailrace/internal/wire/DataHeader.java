package io.tailrace.internal.wire;

/**
 * What a data frame claims before its payload is read: its number on the link, the address as in a
 * {@link MessageEnvelope}, and its block's rows and its size as sent and once decoded.
 */
public record DataHeader(
        long sequence, Digest query, int from, Message.Label label, int rows, int bytes, int rawBytes) {}
