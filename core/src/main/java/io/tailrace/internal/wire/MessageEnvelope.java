package io.tailrace.internal.wire;

/**
 * A message with its address.
 *
 * @param query the digest of the query's id
 * @param from the rank of the member that sent it
 * @param message what it says
 */
public record MessageEnvelope(Digest query, int from, Message message) {}
