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

    /** Makes the folder, and clears those that this user's killed runs left beside it. */
    public TempFolder(Path parent) {
        try {
            Path path = Files.createDirectories(parent.toAbsolutePath())
                    .toRealPath()
                    .resolve(PREFIX + LockedFolder.newId());
            if (path.getFileSystem().supportedFileAttributeViews().contains("posix")) {
                Files.createDirectory(
                        path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
            } else {
                Files.createDirectory(path);
            }
            folder = LockedFolder.claim(path);
        } catch (IOException e) {
            throw JobException.refused(
                    "Cannot keep temporary files in " + parent + " (" + JobErrors.reason(e)
                            + "): choose another --temp.",
                    e);
        }
        clearAbandoned(folder.path());
    }

    private static void clearAbandoned(Path own) {
        try {
            UserPrincipal user = Files.getOwner(own);
            for (Path other : LockedFolder.find(requireNonNull(own.getParent()), PREFIX)) {
                if (Files.getOwner(other, LinkOption.NOFOLLOW_LINKS).equals(user) && !LockedFolder.isInUse(other)) {
                    LockedFolder.delete(other);
                }
            }
        } catch (IOException anotherRunIsClearing) {
            // What it leaves is cleared by the next.
        }
    }

    public Path forWorker(int rank) throws IOException {
        return Files.createDirectory(folder.path().resolve("worker-" + rank));
    }

    @Override
    public void close() throws IOException {
        try (folder) {
            LockedFolder.delete(folder.path());
        }
    }
}
