package io.tailrace.bench.exchange;

import io.tailrace.Node;

/** What lies between the nodes of a case. */
@FunctionalInterface
public interface Link {
    Link LOOPBACK = Node.Builder::start;

    /** Starts a node that is reached over this link. */
    Node start(Node.Builder node) throws Exception;
}
