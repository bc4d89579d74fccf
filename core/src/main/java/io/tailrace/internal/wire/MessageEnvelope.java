package io.tailrace.internal.wire;

/** A message, with the digest of its query's id and the rank of the member that sent it. */
public record MessageEnvelope(Digest query, int from, Message message) {}
