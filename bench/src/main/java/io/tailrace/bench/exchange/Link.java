package io.tailrace.bench.exchange;

import io.tailrace.Node;
import io.tailrace.bench.harness.Fixture;

/** What lies between the nodes of a case. */
@FunctionalInterface
public interface Link {
    /** TCP, as between hosts. */
    Link LOOPBACK = node -> node.sharedMemory(false).start();

    /** The default, which on one host is shared memory. */
    Link SAME_HOST = Node.Builder::start;

    /** Starts a node that is reached over this link. */
    Node start(Node.Builder node) throws Exception;

    /** How long a round must be for filling and draining the buffers not to count. */
    default double roundSeconds() {
        return Fixture.USUAL_ROUND_SECONDS;
    }
}
