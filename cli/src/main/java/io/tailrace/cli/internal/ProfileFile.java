package io.tailrace.cli.internal;

import static java.util.Objects.requireNonNull;

import io.tailrace.cli.internal.html.ProfilePage;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.profile.Profile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.UUID;

/** Where a job's profile goes. Several workers may write the same file, so each replaces it whole. */
record ProfileFile(Path path) {
    ProfileFile {
        if (!path.toString().matches("(?is).*\\.(json|html)")) {
            throw new IllegalArgumentException("The profile " + path + " must end in .json or .html.");
        }
        if (Files.isDirectory(path)) {
            throw new IllegalArgumentException("The profile " + path + " is a folder: choose another --profile.");
        }
        Path existing = path.toAbsolutePath().getParent();
        while (existing != null && !Files.exists(existing)) {
            existing = existing.getParent();
        }
        if (existing == null || !Files.isDirectory(existing) || !Files.isWritable(existing)) {
            throw new IllegalArgumentException("Cannot write the profile " + path + ": choose another --profile.");
        }
    }

    void write(Profile profile) {
        Path temporary = path.resolveSibling(".tailrace-profile-" + UUID.randomUUID());
        try {
            Files.createDirectories(requireNonNull(path.toAbsolutePath().getParent()));
            Files.writeString(
                    temporary,
                    path.toString().matches("(?is).*\\.json") ? profile.toJson() : ProfilePage.render(profile));
            Files.move(temporary, path, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            var unused = temporary.toFile().delete();
            throw JobException.failed(
                    "The job succeeded, but its profile cannot be written to " + path + " (" + JobErrors.reason(e)
                            + ").",
                    e);
        }
    }
}
