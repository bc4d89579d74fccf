package io.tailrace.flight.internal;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.Status;
import io.tailrace.Node;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.memory.BufferAllocator;

/**
 * The exchanges by name. One that succeeds is forgotten at once. One that fails is remembered for the idle timeout, so
 * that a client who comes late is told the cause, unless its name or its room is needed. Thread-safe.
 */
public final class ExchangeCatalog implements AutoCloseable {
    private static final int MAX_EXCHANGES = 10_000;

    private final Node node;
    private final BufferAllocator parkedMemory;
    private final Duration idleTimeout;
    private final GatewayCounters counters;
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(new ThreadFactoryBuilder()
            .setNameFormat("tailrace-flight-expiry")
            .setDaemon(true)
            .build());

    @GuardedBy("this")
    private final Map<String, HostedExchange> byName = new LinkedHashMap<>();

    @SuppressWarnings("FutureReturnValueIgnored") // It runs until the timer stops.
    ExchangeCatalog(Node node, BufferAllocator parkedMemory, Duration idleTimeout, GatewayCounters counters) {
        this.node = node;
        this.parkedMemory = parkedMemory;
        this.idleTimeout = idleTimeout;
        this.counters = counters;
        long periodMillis = Math.max(10, Math.min(idleTimeout.toMillis() / 8, 5000));
        timer.scheduleWithFixedDelay(this::expire, periodMillis, periodMillis, TimeUnit.MILLISECONDS);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callbacks do not throw.
    synchronized HostedExchange create(ExchangeRequest request) {
        if (timer.isShutdown()) {
            throw GrpcStatuses.SHUTTING_DOWN.asRuntimeException();
        }
        HostedExchange earlier = byName.get(request.name());
        if (earlier != null && !hasFailed(earlier)) {
            throw GrpcStatuses.error(
                    Status.ALREADY_EXISTS,
                    "Exchange '" + request.name() + "' already exists: cancel it, or choose another name.");
        }
        if (byName.size() >= MAX_EXCHANGES && !byName.values().removeIf(ExchangeCatalog::hasFailed)) {
            throw GrpcStatuses.error(
                    Status.RESOURCE_EXHAUSTED, "The gateway already has " + MAX_EXCHANGES + " open exchanges.");
        }
        HostedExchange exchange = new HostedExchange(request, node, parkedMemory);
        byName.put(request.name(), exchange);
        exchange.succeeded.thenRun(() -> forget(exchange));
        exchange.failure.thenRun(counters.failedExchanges()::increment);
        return exchange;
    }

    /** Returns an exchange that has not failed, or throws the status for the client. */
    HostedExchange find(String name) {
        HostedExchange exchange = findEvenIfFailed(name);
        if (hasFailed(exchange)) {
            throw exchange.failure.join().asRuntimeException();
        }
        return exchange;
    }

    void cancel(String name) {
        findEvenIfFailed(name).fail(Status.CANCELLED.withDescription("Exchange '" + name + "' was cancelled."));
    }

    private synchronized HostedExchange findEvenIfFailed(String name) {
        HostedExchange exchange = byName.get(name);
        if (exchange == null) {
            throw GrpcStatuses.error(
                    Status.NOT_FOUND,
                    "There is no exchange '" + name
                            + "': it has ended, or has yet to be made with the action 'create'.");
        }
        return exchange;
    }

    List<HostedExchange> open() {
        return all().stream().filter(exchange -> !hasFailed(exchange)).toList();
    }

    public int openCount() {
        return open().size();
    }

    private synchronized List<HostedExchange> all() {
        return List.copyOf(byName.values());
    }

    private synchronized void forget(HostedExchange exchange) {
        byName.remove(exchange.request.name(), exchange);
    }

    private static boolean hasFailed(HostedExchange exchange) {
        return exchange.failure.isDone();
    }

    private void expire() {
        for (HostedExchange exchange : all()) {
            if (exchange.idleNanos() < idleTimeout.toNanos()) {
                continue;
            }
            if (hasFailed(exchange)) {
                forget(exchange);
            } else {
                exchange.expire(idleTimeout.toString().substring(2).toLowerCase(Locale.ROOT));
            }
        }
    }

    /** Fails every exchange, and refuses new ones. */
    @Override
    public void close() {
        timer.shutdownNow();
        all().forEach(exchange -> exchange.fail(GrpcStatuses.SHUTTING_DOWN));
    }
}
