package io.tailrace.internal.transport;

/** Where a message came from: one start (incarnation) of a peer, and that peer's number for its link to this node. */
public record LinkOrigin(long incarnation, long link) {}
