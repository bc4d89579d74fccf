package io.tailrace.cli.internal;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.UUID;

/**
 * A file that describes a job which has succeeded. Several workers may write the same one, so each replaces it whole.
 *
 * @param kind {@code profile} or {@code summary}, which is also its flag's name
 */
record ReportFile(String kind, Path path) {
    ReportFile {
        if (Files.isDirectory(path)) {
            throw new IllegalArgumentException(
                    "The " + kind + " " + path + " is a folder: choose another --" + kind + ".");
        }
        Path existing = path.toAbsolutePath().getParent();
        while (existing != null && !Files.exists(existing)) {
            existing = existing.getParent();
        }
        if (!isDevice(path) && (existing == null || !Files.isDirectory(existing) || !Files.isWritable(existing))) {
            throw new IllegalArgumentException(
                    "Cannot write the " + kind + " " + path + ": choose another --" + kind + ".");
        }
    }

    /** A pipe, or a name such as {@code /dev/stderr}, is written to and never replaced. */
    private static boolean isDevice(Path path) {
        return Files.exists(path)
                && (!Files.isRegularFile(path) || path.toString().matches("/dev/(std|fd/).*"));
    }

    void write(String text) {
        Path temporary = path.resolveSibling(".tailrace-" + kind + "-" + UUID.randomUUID());
        try {
            if (isDevice(path)) {
                Files.writeString(path, text, StandardOpenOption.APPEND);
                return;
            }
            Files.createDirectories(requireNonNull(path.toAbsolutePath().getParent()));
            Files.writeString(temporary, text);
            Files.move(temporary, path, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            var unused = temporary.toFile().delete();
            throw JobException.failed(
                    "The job succeeded, but its " + kind + " cannot be written to " + path + " (" + JobErrors.reason(e)
                            + ").",
                    e);
        }
    }
}
