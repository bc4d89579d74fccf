package io.tailrace.jobs.internal.output;

import static io.tailrace.internal.storage.FileSync.syncFolder;
import static io.tailrace.jobs.internal.output.OutputFolder.SUCCESS_MARKER;
import static java.util.Objects.requireNonNull;

import io.tailrace.internal.storage.FileSync;
import io.tailrace.jobs.internal.storage.LockedFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.EnumSet;
import java.util.Set;

/**
 * The hidden folder in which a result waits until it is complete: beside the output folder, or else inside it.
 *
 * <pre>
 *   new/         the part files, and last the marker; renamed to the output folder if there is none
 *   committing   exists while this run commits, so that no other run does
 *   out/         the output folder, out of readers' sight while its files are swapped
 *   old/         the earlier result's files
 *   moving       exists once the earlier result is all in old/, and the new files may move
 * </pre>
 *
 * An output folder that exists is never replaced, so it keeps its owner, mode, ACLs and mounts. Each step of a swap is
 * synced before the next, so one that was stopped by a kill or a power loss can be rolled back from what is here.
 */
record StagingFolder(Path path, Path target) {
    static StagingFolder of(OutputFolder destination, boolean inside, String id) {
        Path target = destination.path();
        String name = destination.stagingPrefix() + id;
        return new StagingFolder(inside ? target.resolve(name) : target.resolveSibling(name), target);
    }

    /**
     * Creates the folder. If the output folder exists, it is created in there, to inherit the group and default ACL for
     * the part files, and then moved out. That fails for a mount point, also a bind mount of the same file system.
     */
    static StagingFolder create(OutputFolder destination, String id) throws IOException {
        Path target = destination.path();
        StagingFolder beside = of(destination, false, id);
        if (!Files.exists(target)) {
            FileSync.createFolders(requireNonNull(target.getParent()));
            Files.createDirectory(beside.path);
            return beside;
        }
        // Those who may not look into the output folder may not look into this one either.
        Set<PosixFilePermission> permissions = EnumSet.copyOf(PosixFilePermissions.fromString("rwx------"));
        permissions.addAll(Files.getPosixFilePermissions(target));
        StagingFolder inside = of(destination, true, id);
        Files.createDirectory(inside.path, PosixFilePermissions.asFileAttribute(permissions));
        return target.getParent() != null && tryMove(inside.path, beside.path) ? beside : inside;
    }

    /** Rolls back and deletes what killed runs left for this output. */
    static void clearAbandoned(OutputFolder destination) throws IOException {
        for (Path other : destination.stagingFolders()) {
            // After the rename, an owner that was only suspended can no longer commit.
            Path taken = other.resolveSibling(destination.stagingPrefix() + LockedFolder.newId());
            if (LockedFolder.isAbandoned(other) && tryMove(other, taken)) {
                new StagingFolder(taken, destination.path()).discard();
            }
        }
    }

    boolean isInside() {
        return path.startsWith(target);
    }

    Path parts() {
        return path.resolve("new");
    }

    private Path committing() {
        return path.resolve("committing");
    }

    private Path hiddenTarget() {
        return path.resolve("out");
    }

    private Path old() {
        return path.resolve("old");
    }

    private Path moving() {
        return path.resolve("moving");
    }

    /** Where the output folder is now. */
    private Path output() {
        return Files.exists(hiddenTarget()) ? hiddenTarget() : target;
    }

    /** Keeps other runs from committing. Each says so before it looks, so two never both go on. */
    void excludeOtherRuns(OutputFolder destination) throws IOException {
        Files.createFile(committing());
        for (Path other : destination.stagingFolders()) {
            if (!other.equals(path) && Files.exists(new StagingFolder(other, target).committing())) {
                throw new IOException("another run is committing to it, from " + other.getFileName());
            }
        }
    }

    /** Makes the synced part files visible and durable. If this throws, {@link #discard} restores what was there. */
    void publish() throws IOException {
        var unused = FileSync.syncFile(Files.createFile(parts().resolve(SUCCESS_MARKER)));
        syncFolder(parts());
        if (Files.exists(target)) {
            swap();
            return;
        }
        move(parts(), target);
        try {
            syncFolder(parent());
        } catch (IOException e) {
            move(target, parts());
            throw e;
        }
    }

    private void swap() throws IOException {
        Files.createDirectory(old());
        syncFolder(path);
        syncFolder(parent());
        if (!isInside() && tryMove(target, hiddenTarget())) {
            syncFolder(path);
            syncFolder(parent());
        }
        Path output = output();
        // A marker is the first to leave a folder and the last to enter, so it never stands beside a partial result.
        if (Files.exists(output.resolve(SUCCESS_MARKER))) {
            moveMarker(output, old());
            syncFolder(output);
        }
        moveParts(output, old());
        syncFolder(old());
        syncFolder(output);
        Files.createFile(moving());
        syncFolder(path);
        moveParts(parts(), output);
        syncFolder(output);
        moveMarker(parts(), output);
        try {
            syncFolder(output);
            if (!output.equals(target)) {
                move(output, target);
                syncFolder(parent());
            }
        } catch (IOException e) {
            moveMarker(output(), parts());
            throw e;
        }
    }

    /** Restores the earlier result unless the new one was committed, and deletes the rest. */
    void discard() throws IOException {
        rollBack();
        // Without the rest, a part of old/ would look like a result to restore.
        LockedFolder.delete(old());
        LockedFolder.delete(path);
    }

    /** Undoes a swap that did not commit. It may be repeated. */
    void rollBack() throws IOException {
        Path output = output();
        boolean committed =
                (Files.exists(moving()) || !Files.exists(parts())) && !Files.exists(parts().resolve(SUCCESS_MARKER));
        if (Files.exists(old()) && !committed) {
            if (!Files.exists(output)) {
                // Earlier releases renamed the output folder itself to old/.
                move(old(), target);
            } else if (!Files.exists(output.resolve(SUCCESS_MARKER))) {
                if (Files.exists(moving())) {
                    moveParts(output, parts());
                    trySync(output);
                    Files.delete(moving());
                    trySync(path);
                }
                moveParts(old(), output);
                trySync(output);
                if (Files.exists(old().resolve(SUCCESS_MARKER))) {
                    moveMarker(old(), output);
                    trySync(output);
                }
            }
        }
        // A result that has been committed since then stays. An empty folder is replaced.
        if (!output.equals(target) && !Files.exists(target.resolve(SUCCESS_MARKER))) {
            move(output, target);
            trySync(parent());
        }
    }

    private Path parent() {
        return requireNonNull(path.getParent());
    }

    /** A rollback goes on when syncs fail, since that may be the very reason for it. */
    private static void trySync(Path folder) {
        try {
            syncFolder(folder);
        } catch (IOException e) {
            // The earlier result is still better back in its place.
        }
    }

    private static void moveParts(Path from, Path to) throws IOException {
        for (Path file : OutputFolder.list(from)) {
            if (OutputFolder.isPart(file)) {
                move(file, to.resolve(file.getFileName()));
            }
        }
    }

    private static void moveMarker(Path from, Path to) throws IOException {
        move(from.resolve(SUCCESS_MARKER), to.resolve(SUCCESS_MARKER));
    }

    private static boolean tryMove(Path from, Path to) {
        try {
            move(from, to);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private static void move(Path from, Path to) throws IOException {
        Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
    }
}
