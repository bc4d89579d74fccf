package io.tailrace.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.flight.Gateway;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.worker.WorkerResources;
import io.tailrace.spec.Address;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.logging.LogManager;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code tailrace serve}. */
@Command(
        name = "serve",
        description = "Let Arrow Flight clients, such as pyarrow, exchange rows.",
        customSynopsis = "tailrace serve --listen HOST:PORT [FLAG...]",
        footer = {
            "%nThe action 'create' takes JSON such as {\"name\": \"x\", \"senders\": 2, \"partitions\": 4, \"by\": [\"k\"]}.",
            "Sender I calls DoPut with the path [\"x\", \"I\"], and partition P is read with the ticket x/P.",
            "%nExample:",
            "  tailrace serve --listen 127.0.0.1:8815 --memory 2G"
        })
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ServeCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            required = true,
            description = "Where clients connect. Port 0 picks a free one.")
    private Address listen;

    @Option(
            names = "--memory",
            paramLabel = "SIZE",
            description = "The budget, of which one batch may take a quarter. Default: half of the machine.")
    private @Nullable String memory;

    @Option(names = "--temp", paramLabel = "DIR", description = "Where to spill. Default: TMPDIR, or /tmp.")
    private Path temp = Path.of(System.getProperty("java.io.tmpdir"));

    @Option(
            names = "--spill-quota",
            paramLabel = "SIZE",
            description = "The most to spill; with 0, senders wait for readers. Default: what the disk holds.")
    private @Nullable String spillQuota;

    @Option(
            names = "--idle-timeout",
            paramLabel = "TIME",
            description = "When an exchange in which no row moves expires. Default: 10m.")
    private @Nullable Duration idleTimeout;

    @Option(
            names = "--metrics-port",
            paramLabel = "PORT",
            description = "Serve Prometheus metrics at /metrics on this port of the same host.")
    private @Nullable Integer metricsPort;

    @Option(
            names = "--secret-file",
            paramLabel = "FILE",
            description = "The bearer token that clients must send. Default: the value of TAILRACE_SECRET.")
    private @Nullable Path secretFile;

    @Option(names = "--tls-cert", paramLabel = "FILE", description = "The gateway's certificate, for TLS (PEM).")
    private @Nullable Path certificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "Its private key (PEM, PKCS#8).")
    private @Nullable Path key;

    @Option(names = "--tls-ca", paramLabel = "FILE", description = "Require client certificates from these (PEM).")
    private @Nullable Path authorities;

    @Option(names = "--insecure", description = "Listen beyond loopback with neither a token nor mutual TLS.")
    private boolean insecure;

    @Option(
            names = {"-q", "--quiet"},
            description = "Do not print the addresses.")
    private boolean quiet;

    @Option(names = "--verbose", description = "Also print gRPC's log, and a stack trace with an error.")
    private boolean verbose;

    /** Serves until it is interrupted, which is its ordinary end. */
    @Override
    public Integer call() {
        if (!verbose) {
            // gRPC logs a stack trace for each client that misbehaves, which that client has been told about.
            LogManager.getLogManager().reset();
        }
        PrintWriter err = quiet
                ? new PrintWriter(PrintWriter.nullWriter())
                : spec.commandLine().getErr();
        try (Gateway gateway = settings().start();
                MetricsEndpoint metrics = metricsPort == null
                        ? null
                        : new MetricsEndpoint(new Address(listen.host(), metricsPort), gateway)) {
            if (metrics != null) {
                err.println("Metrics are at http://" + metrics.address() + "/metrics");
            }
            err.println("Serving Arrow Flight at " + (key == null ? "grpc://" : "grpc+tls://") + gateway.address());
            err.flush();
            new CountDownLatch(1).await();
        } catch (IllegalArgumentException e) {
            throw JobException.refused(JobErrors.reason(e) + ".", e);
        } catch (InterruptedException e) {
            err.println("Stopped.");
        }
        return 0;
    }

    private Gateway.Builder settings() {
        Gateway.Builder gateway = Gateway.builder()
                .listen(listen)
                .insecure(insecure)
                .memoryLimitBytes(
                        memory == null ? WorkerResources.defaultBytes() : FlagValueParser.bytes("--memory", memory));
        long quotaBytes = spillQuota == null ? Long.MAX_VALUE : FlagValueParser.bytes("--spill-quota", spillQuota);
        if (quotaBytes > 0) {
            gateway.spill(spillFolder(), quotaBytes);
        }
        Optional.ofNullable(idleTimeout).ifPresent(gateway::idleTimeout);
        SecretLoader.of(secretFile, System.getenv())
                .ifPresent(token -> gateway.token(new String(token, UTF_8).strip()));
        if (certificate != null && key != null) {
            return authorities == null ? gateway.tls(certificate, key) : gateway.tls(certificate, key, authorities);
        }
        if (certificate != null || key != null || authorities != null) {
            throw JobException.refused("TLS needs both --tls-cert and --tls-key.");
        }
        return gateway;
    }

    private Path spillFolder() {
        try {
            return Files.isDirectory(temp) ? temp : Files.createDirectories(temp);
        } catch (IOException e) {
            throw JobException.refused(
                    "Cannot spill to " + temp + " (" + JobErrors.reason(e) + "): choose another --temp.", e);
        }
    }
}
