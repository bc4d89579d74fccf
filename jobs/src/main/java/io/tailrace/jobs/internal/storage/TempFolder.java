package io.tailrace.jobs.internal.storage;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;

/** A run's private folder for spills and copies. */
public final class TempFolder implements AutoCloseable {
    private static final String PREFIX = "tailrace-";

    private final LockedFolder folder;

    /** Creates the folder, and clears those that this user's killed runs left beside it. */
    public TempFolder(Path parent) {
        try {
            // Java 17's createDirectories refuses a link to a folder.
            Path existing = Files.isDirectory(parent) ? parent : Files.createDirectories(parent.toAbsolutePath());
            Path path = existing.toRealPath().resolve(PREFIX + LockedFolder.newId());
            Files.createDirectory(
                    path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
            folder = LockedFolder.lock(path);
        } catch (IOException e) {
            throw JobException.refused(
                    "Cannot keep temporary files in " + parent + " (" + JobErrors.reason(e)
                            + "): choose another --temp or TMPDIR.",
                    e);
        }
        clearAbandoned(folder.path());
    }

    private static void clearAbandoned(Path own) {
        try {
            UserPrincipal user = Files.getOwner(own);
            for (Path other : LockedFolder.find(requireNonNull(own.getParent()), PREFIX)) {
                if (Files.getOwner(other, LinkOption.NOFOLLOW_LINKS).equals(user) && LockedFolder.isAbandoned(other)) {
                    LockedFolder.delete(other);
                }
            }
        } catch (IOException anotherRunIsClearing) {
            // The next run clears the rest.
        }
    }

    public Path forWorker(int rank) throws IOException {
        return Files.createDirectory(folder.path().resolve("worker-" + rank));
    }

    /** Deletes the folder. A failure to do so does not change the job's outcome. */
    @Override
    public void close() {
        folder.close();
        try {
            LockedFolder.delete(folder.path());
        } catch (IOException e) {
            // A later run clears the rest.
        }
    }
}
