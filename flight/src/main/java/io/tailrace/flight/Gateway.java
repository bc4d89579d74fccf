package io.tailrace.flight;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Node;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.flight.internal.AccessControl;
import io.tailrace.flight.internal.GatewayBudget;
import io.tailrace.flight.internal.GatewayServices;
import io.tailrace.flight.internal.GrpcServer;
import io.tailrace.spec.Address;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * An Arrow Flight server that hosts exchanges. The action {@code create} describes one, sender I calls DoPut with the
 * path {@code [name, I]}, and partition P is read by DoGet with the ticket {@code name/P}. Thread-safe.
 */
public final class Gateway implements AutoCloseable {
    private final GatewayServices services;
    private final GrpcServer server;
    private final AtomicBoolean closed = new AtomicBoolean();

    private Gateway(GatewayServices services, GrpcServer server) {
        this.services = services;
        this.server = server;
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Where clients connect, with the real port if it listens on port 0. */
    public Address address() {
        return server.address();
    }

    /** The node that runs the exchanges, for its metrics. It belongs to the gateway: do not close it. */
    public Node node() {
        return services.node();
    }

    /** The present value of a metric. */
    public long metric(GatewayMetric metric) {
        return switch (metric) {
            case OPEN_EXCHANGES -> services.catalog().openCount();
            case OPEN_STREAMS -> services.streams().open();
            case INCOMING_BYTES -> services.incoming().allocator().getAllocatedMemory();
            case TOTAL_ROWS_PUT -> services.counters().rowsPut().sum();
            case TOTAL_ROWS_GOT -> services.counters().rowsGot().sum();
            case TOTAL_FAILED_EXCHANGES -> services.counters().failedExchanges().sum();
            case TOTAL_REFUSED_CALLS -> services.counters().refusedCalls().sum();
        };
    }

    /** Fails the open exchanges, tells their clients, and frees everything. A second call does nothing. */
    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            try (services) {
                services.catalog().close();
                server.close();
            }
        }
    }

    /** Collects a gateway's settings. Not thread-safe. */
    public static final class Builder {
        /** Longer than the pauses that gRPC's windows give a steady reader, so that such a reader slows its senders. */
        private static final Duration SPILL_DELAY = Duration.ofSeconds(1);

        private Address listen = Address.loopback(0);
        private GatewayBudget budget = new GatewayBudget(1L << 30);
        private Duration idleTimeout = Duration.ofMinutes(10);
        private @Nullable Path spillFolder;
        private long spillQuotaBytes;
        private @Nullable String token;
        private AccessControl.@Nullable TlsFiles tls;
        private boolean insecure;

        private Builder() {}

        /** Default: a free port on 127.0.0.1. Any address but loopback needs a token, mutual TLS or {@link #insecure}. */
        @CanIgnoreReturnValue
        public Builder listen(Address address) {
            listen = address;
            return this;
        }

        /** The most memory for all rows. A client's batch may take a quarter of it. Default 1 GiB. */
        @CanIgnoreReturnValue
        public Builder memoryLimitBytes(long bytes) {
            budget = new GatewayBudget(bytes);
            return this;
        }

        /** Keeps unread partitions in this folder, up to the quota. Without it, senders wait for their readers. */
        @CanIgnoreReturnValue
        public Builder spill(Path folder, long quotaBytes) {
            spillFolder = folder;
            spillQuotaBytes = quotaBytes;
            return this;
        }

        /**
         * An exchange expires after this long with no new call and no batch put or read. A client has as long to name its
         * exchange, and to take the end of its call. Default 10 minutes.
         */
        @CanIgnoreReturnValue
        public Builder idleTimeout(Duration timeout) {
            if (timeout.toDays() > 365 || timeout.toMillis() < 1) {
                throw new IllegalArgumentException("The idle timeout must be from 1 ms to a year.");
            }
            idleTimeout = timeout;
            return this;
        }

        /** Every call must have the header {@code authorization: Bearer TOKEN}. Without TLS it travels in the clear. */
        @CanIgnoreReturnValue
        public Builder token(String token) {
            if (!token.matches("[!-~]([ -~]*[!-~])?")) {
                throw new IllegalArgumentException(
                        "The token travels in a header, so it must be printable ASCII with no space at either end.");
            }
            this.token = token;
            return this;
        }

        /** TLS from PEM files: the gateway's certificate chain and its PKCS#8 key. */
        @CanIgnoreReturnValue
        public Builder tls(Path certificate, Path privateKey) {
            tls = new AccessControl.TlsFiles(certificate, privateKey, null);
            return this;
        }

        /** Mutual TLS: each client must also show a certificate that one of the authorities has signed. */
        @CanIgnoreReturnValue
        public Builder tls(Path certificate, Path privateKey, Path authorities) {
            tls = new AccessControl.TlsFiles(certificate, privateKey, authorities);
            return this;
        }

        /** Allows listening beyond loopback with neither a token nor mutual TLS. */
        @CanIgnoreReturnValue
        public Builder insecure(boolean allowed) {
            insecure = allowed;
            return this;
        }

        /**
         * Binds the port.
         *
         * @throws ExchangeException of kind {@code CONFIGURATION}, in one sentence, if it cannot start
         */
        public Gateway start() {
            AccessControl access = new AccessControl(token, tls);
            checkAddress(access);
            GatewayServices services = GatewayServices.start(nodeSettings(), budget, idleTimeout);
            try {
                return new Gateway(services, new GrpcServer(listen, access, budget, services));
            } catch (RuntimeException e) {
                services.close();
                throw e;
            }
        }

        private void checkAddress(AccessControl access) {
            InetSocketAddress resolved = new InetSocketAddress(listen.host(), listen.port());
            if (resolved.isUnresolved()) {
                throw new ExchangeException(
                        Kind.CONFIGURATION, "Cannot listen on " + listen + ": its name does not resolve.");
            }
            if (!resolved.getAddress().isLoopbackAddress() && !access.identifiesClients() && !insecure) {
                throw new ExchangeException(
                        Kind.CONFIGURATION,
                        "Listening on " + listen + " would let anyone on the network in: set a token or mutual TLS, "
                                + "or choose to be insecure.");
            }
        }

        private Node.Builder nodeSettings() {
            // The node has no peers, so nobody is told the secret of its own port.
            byte[] secret = new byte[32];
            new SecureRandom().nextBytes(secret);
            Node.Builder node = Node.builder().secret(secret).ioThreads(1);
            if (spillFolder != null) {
                node.spill(spillFolder, spillQuotaBytes).spillDelay(SPILL_DELAY);
            }
            return node;
        }
    }
}
