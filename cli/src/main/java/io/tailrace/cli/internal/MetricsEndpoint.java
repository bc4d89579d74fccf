package io.tailrace.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.tailrace.error.ExchangeException;
import io.tailrace.flight.Gateway;
import io.tailrace.flight.GatewayMetric;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.micrometer.NodeMetrics;
import io.tailrace.spec.Address;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A gateway's metrics and its node's, for Prometheus. They are counts alone, and name no exchange or client. */
final class MetricsEndpoint implements AutoCloseable {
    private static final int THREADS = 4;

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    private final HttpServer server;
    private final Address address;

    private record Description(String name, String text) {}

    MetricsEndpoint(Address listen, Gateway gateway) {
        new NodeMetrics(gateway.node()).bindTo(registry);
        for (GatewayMetric metric : GatewayMetric.values()) {
            register(metric, gateway);
        }
        // Otherwise a client that never finishes its request keeps a thread for good.
        System.getProperties().putIfAbsent("sun.net.httpserver.maxReqTime", "10");
        try {
            server = HttpServer.create(new InetSocketAddress(listen.host(), listen.port()), 0);
        } catch (IOException e) {
            throw new ExchangeException(
                    ExchangeException.Kind.CONFIGURATION,
                    "Cannot serve metrics on " + listen + " (" + JobErrors.reason(e)
                            + "): choose another --metrics-port.",
                    e);
        }
        server.createContext("/metrics", this::scrape);
        server.setExecutor(threads);
        server.start();
        address = new Address(listen.host(), server.getAddress().getPort());
    }

    private void register(GatewayMetric metric, Gateway gateway) {
        Description meter = switch (metric) {
            case OPEN_EXCHANGES -> new Description("exchanges.open", "Exchanges that have neither ended nor failed");
            case OPEN_STREAMS -> new Description("streams.open", "DoPut and DoGet calls in progress");
            case INCOMING_BYTES -> new Description("incoming.bytes", "Bytes of batches on their way in");
            case TOTAL_ROWS_PUT -> new Description("rows.put", "Rows taken from senders");
            case TOTAL_ROWS_GOT -> new Description("rows.got", "Rows sent to readers");
            case TOTAL_FAILED_EXCHANGES ->
                new Description("exchanges.failed", "Exchanges that failed, expired or were cancelled");
            case TOTAL_REFUSED_CALLS -> new Description("calls.refused", "Calls without the right token");
        };
        String name = "tailrace.flight." + meter.name();
        if (metric.name().startsWith("TOTAL_")) {
            FunctionCounter.builder(name, gateway, live -> (double) live.metric(metric))
                    .description(meter.text())
                    .register(registry);
        } else {
            Gauge.builder(name, gateway, live -> (double) live.metric(metric))
                    .description(meter.text())
                    .register(registry);
        }
    }

    private void scrape(HttpExchange request) throws IOException {
        try (request) {
            byte[] text = registry.scrape().getBytes(UTF_8);
            request.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
            request.sendResponseHeaders(HttpURLConnection.HTTP_OK, text.length);
            request.getResponseBody().write(text);
        }
    }

    Address address() {
        return address;
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
        registry.close();
    }
}
