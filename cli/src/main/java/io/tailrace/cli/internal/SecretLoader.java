package io.tailrace.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds the workers' secret, or the gateway's token. */
final class SecretLoader {
    private SecretLoader() {}

    /** The secret in {@code --secret-file}, or else in TAILRACE_SECRET. */
    static Optional<byte[]> of(@Nullable Path file, Map<String, String> environment) {
        if (file == null) {
            return withoutLineEnd(
                    environment.getOrDefault("TAILRACE_SECRET", "").getBytes(UTF_8));
        }
        try {
            return Optional.of(withoutLineEnd(Files.readAllBytes(file))
                    .orElseThrow(() ->
                            JobException.refused("The secret file " + file + " is empty: put the secret in it.")));
        } catch (IOException e) {
            throw JobException.refused(
                    "Cannot read the secret file " + file + " (" + JobErrors.reason(e) + "): check --secret-file.", e);
        }
    }

    /** So that a file made by an editor matches the same secret in the environment. */
    private static Optional<byte[]> withoutLineEnd(byte[] bytes) {
        int length = bytes.length;
        while (length > 0 && (bytes[length - 1] == '\n' || bytes[length - 1] == '\r')) {
            length--;
        }
        return length == 0 ? Optional.empty() : Optional.of(Arrays.copyOf(bytes, length));
    }
}
