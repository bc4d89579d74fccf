package io.tailrace.internal.transport;

/**
 * Where a message came from: one link of one incarnation of a peer.
 *
 * @param incarnation differs for every start of the peer
 * @param link the peer's number for its link to this node
 */
public record LinkOrigin(long incarnation, long link) {}
