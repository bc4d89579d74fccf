package io.tailrace;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslContext;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import io.tailrace.spec.QueryOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;

/** One listening port, one memory budget and one pool of connections; usually one per process. Thread-safe. */
public interface Node extends AutoCloseable {
    static Builder builder() {
        throw new UnsupportedOperationException("The node's runtime follows in a later commit.");
    }

    /** The address by which queries and exchanges name this node, with the real port if it listens on port 0. */
    Address address();

    /** Opens this member's part of a query, with the default options. It does not wait for the other members. */
    Query openQuery(String id, List<Address> members);

    /**
     * Opens this member's part of a query. It does not wait for the other members.
     *
     * @param id the same on every member, and never used before
     * @param members the same distinct addresses in the same order on every member, this node's among them
     */
    Query openQuery(String id, List<Address> members, QueryOptions options);

    /** The present value of a metric. */
    long metric(NodeMetric metric);

    /**
     * Closes every query, gives peers a few seconds to take its last messages, and frees the port, threads and memory.
     *
     * @throws IllegalStateException after all that, if batches of its queries have not been closed
     */
    @Override
    void close();

    /** Collects a node's settings. Not thread-safe. */
    interface Builder {
        /** Default: a free port on 127.0.0.1. Any address but loopback needs a secret, TLS or {@link #insecure}. */
        @CanIgnoreReturnValue
        Builder listen(Address address);

        /** The address that peers reach this node by, where that is not the one it listens on. */
        @CanIgnoreReturnValue
        Builder advertise(Address address);

        /** The parent of the node's allocator. The caller closes it, after the node. Default: a root of its own. */
        @CanIgnoreReturnValue
        Builder allocator(BufferAllocator parent);

        /** The most off-heap memory that all queries together may hold. Default 1 GiB, or the parent's limit if less. */
        @CanIgnoreReturnValue
        Builder memoryLimitBytes(long bytes);

        /** Runs I/O on the caller's NIO or epoll event loops. The caller shuts them down, after the node. */
        @CanIgnoreReturnValue
        Builder eventLoops(EventLoopGroup group);

        /** How many event loops of its own the node runs. Default: one for every four processors, from 1 to 8. */
        @CanIgnoreReturnValue
        Builder ioThreads(int threads);

        /** Both ends of each connection prove that they know this secret, without sending it. It encrypts nothing. */
        @CanIgnoreReturnValue
        Builder secret(byte[] secret);

        /** Mutual TLS from PEM files: this node's certificate chain and PKCS#8 key, and the authorities that it trusts. */
        @CanIgnoreReturnValue
        Builder tls(Path certificate, Path privateKey, Path authorities);

        /** Mutual TLS from the caller's contexts. Client certificates and host names are checked whatever they say. */
        @CanIgnoreReturnValue
        Builder tls(SslContext server, SslContext client);

        /** Allows listening beyond loopback with neither a secret nor TLS. */
        @CanIgnoreReturnValue
        Builder insecure(boolean allowed);

        /** Whether rows that stay on this node skip the socket. Default true. */
        @CanIgnoreReturnValue
        Builder passThrough(boolean enabled);

        /** How long a peer may be silent before its queries fail. Default 30 s. */
        @CanIgnoreReturnValue
        Builder peerTimeout(Duration timeout);

        /** Lets full receivers move unread lanes to files in this folder, up to the quota for the whole node. */
        @CanIgnoreReturnValue
        Builder spill(Path folder, long quotaBytes);

        /** How long a lane of a full receiver must go unread before it is spilled. Default 500 ms. */
        @CanIgnoreReturnValue
        Builder spillDelay(Duration delay);

        /**
         * Binds the port.
         *
         * @throws io.tailrace.error.ExchangeException of kind {@code CONFIGURATION}, in one sentence, if it cannot start
         */
        Node start();
    }
}
