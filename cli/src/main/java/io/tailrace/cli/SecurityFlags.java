package io.tailrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.internal.Failures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How workers prove themselves to each other. */
final class SecurityFlags {
    private static final String SECRET_VARIABLE = "TAILRACE_SECRET";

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
        secret(environment).ifPresent(secret -> options.node(node -> node.secret(secret)));
        List<Path> tls = Stream.of(certificate, key, authorities)
                .filter(Objects::nonNull)
                .toList();
        if (tls.size() == 3) {
            options.node(node -> node.tls(tls.get(0), tls.get(1), tls.get(2)));
        } else if (!tls.isEmpty()) {
            throw new IllegalArgumentException("Mutual TLS needs all of --tls-cert, --tls-key and --tls-ca.");
        }
    }

    private Optional<byte[]> secret(Map<String, String> environment) {
        if (secretFile == null) {
            return Optional.of(withoutLineEnd(
                            environment.getOrDefault(SECRET_VARIABLE, "").getBytes(UTF_8)))
                    .filter(secret -> secret.length > 0);
        }
        try {
            byte[] secret = withoutLineEnd(Files.readAllBytes(secretFile));
            if (secret.length == 0) {
                throw JobException.refused(
                        "The secret file " + secretFile + " is empty: put the workers' secret in it.");
            }
            return Optional.of(secret);
        } catch (IOException e) {
            throw JobException.refused(
                    "Cannot read the secret file " + secretFile + " (" + Failures.reason(e) + "): check --secret-file.",
                    e);
        }
    }

    /** So that a file made by an editor matches the same secret in the environment. */
    private static byte[] withoutLineEnd(byte[] bytes) {
        int length = bytes.length;
        while (length > 0 && (bytes[length - 1] == '\n' || bytes[length - 1] == '\r')) {
            length--;
        }
        return Arrays.copyOf(bytes, length);
    }
}
