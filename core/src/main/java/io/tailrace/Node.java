package io.tailrace;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslContext;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.concurrent.SystemClock;
import io.tailrace.internal.memory.NodeMemory;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.internal.query.NodeServices;
import io.tailrace.internal.query.QueryRegistry;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.transport.HeartbeatTimeouts;
import io.tailrace.internal.transport.LinkManager;
import io.tailrace.internal.transport.NodeCredentials;
import io.tailrace.internal.transport.SharedMemory;
import io.tailrace.internal.transport.Transport;
import io.tailrace.internal.transport.netty.NettyTransport;
import io.tailrace.internal.transport.netty.TlsContexts;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import io.tailrace.spec.QueryOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** One listening port, one memory budget and one pool of connections; usually one per process. Thread-safe. */
public final class Node implements AutoCloseable {
    private static final long LINGER_NANOS = 5_000_000_000L;

    private final NodeServices services;
    private final QueryRegistry registry;
    private final AtomicBoolean closed = new AtomicBoolean();

    private Node(NodeServices services, QueryRegistry registry) {
        this.services = services;
        this.registry = registry;
    }

    public static Builder builder() {
        return new Builder();
    }

    /**
     * Optional: makes this JVM load and compile the exchange's code, so that its first queries run nearer their full
     * speed. Call it once, as the process starts. It shuffles made-up rows for about this long, on the calling thread,
     * among three nodes of its own on loopback that hold at most 192 MiB, and leaves nothing behind.
     *
     * @throws io.tailrace.error.ExchangeException if a node cannot start
     */
    public static void warmUp(Duration time) throws InterruptedException {
        WarmUp.run(Objects.requireNonNull(time, "time"));
    }

    /** The address by which queries and exchanges name this node, with the real port if it listens on port 0. */
    public Address address() {
        return services.address();
    }

    /** Opens this member's part of a query, with the default options. It does not wait for the other members. */
    public Query openQuery(String id, List<Address> members) {
        return openQuery(id, members, QueryOptions.defaults());
    }

    /**
     * Opens this member's part of a query. It does not wait for the other members, but only for the memory of a
     * {@linkplain QueryOptions.Builder#minMemoryBytes minimum}.
     *
     * @param id the same on every member, and never used before
     * @param members the same distinct addresses in the same order on every member, this node's among them
     * @return the query, which the caller closes
     * @throws IllegalArgumentException if the id has been used here, or the members are not as described
     * @throws IllegalStateException if the node is draining or closed
     * @throws io.tailrace.error.ExchangeException of kind {@code MEMORY}, if there is no room for the minimum
     */
    public Query openQuery(String id, List<Address> members, QueryOptions options) {
        return new NodeQuery(registry, registry.open(services, id, members, options));
    }

    /**
     * Opens no more queries, and lets the open ones go on. The future completes when the last has been closed here, and
     * is the caller's own. Close the node afterwards.
     */
    public CompletableFuture<Void> drain() {
        return registry.drain();
    }

    /** The present value of a metric. */
    public long metric(NodeMetric metric) {
        SpillFolder spill = services.spill();
        return switch (metric) {
            case MEMORY_BYTES -> services.memory().usedBytes();
            case SPILL_FILE_BYTES -> spill == null ? 0 : spill.usedBytes();
            default -> services.meters().get(metric);
        };
    }

    /**
     * Closes every query, gives peers a few seconds to take its last messages, and frees the port, threads and memory. It
     * waits, so do not call it from a future's callback. A second call does nothing.
     *
     * @throws IllegalStateException after all that, if batches of its queries have not been closed
     */
    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            boolean interrupted = Thread.interrupted();
            try {
                registry.close();
                interrupted |= !linger();
                services.network().close();
                services.clock().close();
                services.memory().close();
            } finally {
                if (interrupted) {
                    Thread.currentThread().interrupt();
                }
            }
        }
    }

    /** Without its last messages, peers would report this node as lost. Returns false if it was interrupted. */
    private boolean linger() {
        try {
            services.clock().await(services.network().drain(), LINGER_NANOS);
            return true;
        } catch (InterruptedException e) {
            return false;
        }
    }

    /** Collects a node's settings. Not thread-safe. */
    public static final class Builder {
        private Address listen = Address.loopback(0);
        private @Nullable Address advertise;
        private @Nullable BufferAllocator parent;
        private long memoryLimitBytes = 1L << 30;
        private @Nullable EventLoopGroup eventLoops;
        private int ioThreads = Math.max(1, Math.min(8, Runtime.getRuntime().availableProcessors() / 4));
        private byte @Nullable [] secret;
        private @Nullable Supplier<TlsContexts> tls;
        private boolean insecure;
        private boolean passThrough = true;
        private boolean sharedMemory = true;
        private Duration peerTimeout = Duration.ofSeconds(30);
        private @Nullable Path spillFolder;
        private long spillQuotaBytes;
        private Duration spillDelay = Duration.ofMillis(500);

        private Builder() {}

        /** Default: a free port on 127.0.0.1. Any address but loopback needs a secret, TLS or {@link #insecure}. */
        @CanIgnoreReturnValue
        public Builder listen(Address address) {
            listen = address;
            return this;
        }

        /** The address that peers reach this node by, if not the one it listens on. Port 0 stands for the port bound. */
        @CanIgnoreReturnValue
        public Builder advertise(Address address) {
            advertise = address;
            return this;
        }

        /** The parent of the node's allocator. The caller closes it, after the node. Default: a root of its own. */
        @CanIgnoreReturnValue
        public Builder allocator(BufferAllocator parent) {
            this.parent = parent;
            return this;
        }

        /** The most off-heap memory that all queries together may hold. Default 1 GiB, or the parent's limit if less. */
        @CanIgnoreReturnValue
        public Builder memoryLimitBytes(long bytes) {
            require(bytes > 0, "memory limit must be positive, not " + bytes);
            memoryLimitBytes = bytes;
            return this;
        }

        /** Runs I/O on the caller's NIO or epoll event loops. The caller shuts them down, after the node. */
        @CanIgnoreReturnValue
        public Builder eventLoops(EventLoopGroup group) {
            eventLoops = group;
            return this;
        }

        /** How many event loops of its own the node runs. Default: one for every four processors, from 1 to 8. */
        @CanIgnoreReturnValue
        public Builder ioThreads(int threads) {
            require(threads > 0, "number of I/O threads must be positive, not " + threads);
            ioThreads = threads;
            return this;
        }

        /** Both ends of each connection prove that they know this secret, without sending it. It encrypts nothing. */
        @CanIgnoreReturnValue
        public Builder secret(byte[] secret) {
            require(secret.length > 0, "secret must not be empty");
            this.secret = secret.clone();
            return this;
        }

        /** Mutual TLS from PEM files: this node's certificate chain and PKCS#8 key, and the authorities that it trusts. */
        @CanIgnoreReturnValue
        public Builder tls(Path certificate, Path privateKey, Path authorities) {
            tls = () -> TlsContexts.fromPem(certificate, privateKey, authorities);
            return this;
        }

        /** Mutual TLS from the caller's contexts. Client certificates and host names are checked whatever they say. */
        @CanIgnoreReturnValue
        public Builder tls(SslContext server, SslContext client) {
            TlsContexts given = new TlsContexts(server, client);
            tls = () -> given;
            return this;
        }

        /** Allows listening beyond loopback with neither a secret nor TLS. */
        @CanIgnoreReturnValue
        public Builder insecure(boolean allowed) {
            insecure = allowed;
            return this;
        }

        /** Whether rows that stay on this node skip the socket. Default true. */
        @CanIgnoreReturnValue
        public Builder passThrough(boolean enabled) {
            passThrough = enabled;
            return this;
        }

        /**
         * Whether rows to and from nodes of the same user on the same Linux host go through shared memory, if both nodes
         * allow it and have the memory. Otherwise they use TCP. Default true.
         */
        @CanIgnoreReturnValue
        public Builder sharedMemory(boolean enabled) {
            sharedMemory = enabled;
            return this;
        }

        /** How long a peer may be silent before its queries fail. Default 30 s. */
        @CanIgnoreReturnValue
        public Builder peerTimeout(Duration timeout) {
            require(
                    timeout.toDays() <= 365 && timeout.toMillis() >= 100,
                    "peer timeout must be from 100 ms to a year, not " + timeout);
            peerTimeout = timeout;
            return this;
        }

        /** Lets full receivers move unread lanes to files in this folder, up to the quota for the whole node. */
        @CanIgnoreReturnValue
        public Builder spill(Path folder, long quotaBytes) {
            require(quotaBytes >= 0, "spill quota must not be negative");
            spillFolder = folder;
            spillQuotaBytes = quotaBytes;
            return this;
        }

        /** How long a lane of a full receiver must go unread before it is spilled. Default 500 ms. */
        @CanIgnoreReturnValue
        public Builder spillDelay(Duration delay) {
            require(!delay.isNegative() && delay.toDays() <= 365, "spill delay must be from 0 to a year, not " + delay);
            spillDelay = delay;
            return this;
        }

        private static void require(boolean condition, String problem) {
            if (!condition) {
                throw new IllegalArgumentException("A node's " + problem + ".");
            }
        }

        /**
         * Binds the port.
         *
         * @throws io.tailrace.error.ExchangeException of kind {@code CONFIGURATION}, in one sentence, if it cannot start
         */
        public Node start() {
            NodeStartChecks.checkArrowCanRun();
            NodeStartChecks.checkListenAddress(listen, insecure || secret != null || tls != null);
            TlsContexts contexts = tls == null ? null : tls.get();
            return start(
                    new SystemClock(), (clock, meters) -> new NettyTransport(eventLoops, ioThreads, contexts, meters));
        }

        /** Starts on any clock and transport, which the node then owns. */
        Node start(Clock clock, BiFunction<Clock, NodeMeters, Transport> transports) {
            NodeMeters meters = new NodeMeters();
            QueryRegistry registry = new QueryRegistry();
            LinkManager network = null;
            NodeMemory memory = null;
            try {
                SpillFolder spill =
                        spillFolder == null ? null : new SpillFolder(spillFolder, spillQuotaBytes, spillDelay);
                memory = new NodeMemory(
                        parent,
                        parent == null ? memoryLimitBytes : Math.min(memoryLimitBytes, parent.getLimit()),
                        clock::schedule);
                Transport transport = transports.apply(clock, meters);
                network = new LinkManager(
                        transport,
                        clock,
                        new NodeCredentials(secret),
                        new HeartbeatTimeouts(peerTimeout),
                        meters,
                        sharedMemory ? new SharedMemory(memory.pool) : SharedMemory.OFF,
                        registry);
                Address address = advertised(network.listen(listen));
                return new Node(
                        new NodeServices(address, network, clock, memory, meters, spill, passThrough), registry);
            } catch (RuntimeException | Error e) {
                if (network != null) {
                    network.close();
                }
                clock.close();
                if (memory != null) {
                    memory.close();
                }
                throw e;
            }
        }

        private Address advertised(Address bound) {
            if (advertise == null) {
                return bound;
            }
            return advertise.port() == 0 ? new Address(advertise.host(), bound.port()) : advertise;
        }
    }
}
