package io.tailrace.cli.internal;

import io.tailrace.jobs.JobOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How workers authenticate each other. */
final class SecurityFlags {
    @Option(
            names = "--secret-file",
            paramLabel = "FILE",
            description = "The workers' shared secret. Default: the value of TAILRACE_SECRET.")
    private @Nullable Path secretFile;

    @Option(names = "--tls-cert", paramLabel = "FILE", description = "This worker's certificate, for mutual TLS (PEM).")
    private @Nullable Path certificate;

    @Option(names = "--tls-key", paramLabel = "FILE", description = "Its private key (PEM, PKCS#8).")
    private @Nullable Path key;

    @Option(names = "--tls-ca", paramLabel = "FILE", description = "The authorities to trust (PEM).")
    private @Nullable Path authorities;

    @Option(names = "--insecure", description = "Listen beyond loopback with neither a secret nor TLS.")
    private boolean insecure;

    void applyTo(JobOptions.Builder options, Map<String, String> environment) {
        options.node(node -> node.insecure(insecure));
        SecretLoader.of(secretFile, environment).ifPresent(secret -> options.node(node -> node.secret(secret)));
        List<Path> tls = Stream.of(certificate, key, authorities)
                .filter(Objects::nonNull)
                .toList();
        if (tls.size() == 3) {
            options.node(node -> node.tls(tls.get(0), tls.get(1), tls.get(2)));
        } else if (!tls.isEmpty()) {
            throw new IllegalArgumentException("Mutual TLS needs all of --tls-cert, --tls-key and --tls-ca.");
        }
    }
}
