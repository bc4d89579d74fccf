package io.tailrace.jobs.internal.output;

import io.tailrace.jobs.internal.storage.LockedFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/**
 * Where a result waits until it is whole.
 *
 * <pre>
 *   hidden/new      the part files; renamed to the output folder
 *   hidden/old      the earlier result, during the swap
 *   hidden/moving   there while files are moved one by one, into an output folder that cannot be renamed
 * </pre>
 *
 * A swap that stopped half-way can always be undone from what is here.
 */
record StagingFolder(Path path, Path target) {
    /** Whether the output folder must stay where it is, so that the hidden one goes inside it. */
    static boolean goesInside(Path target) throws IOException {
        Path parent = target.getParent();
        return Files.isDirectory(target)
                && (parent == null
                        || !Files.isWritable(parent)
                        || Files.isSameFile(target, Path.of("."))
                        || !Files.getFileStore(target).equals(Files.getFileStore(parent)));
    }

    static StagingFolder of(OutputFolder destination, boolean inside, String id) {
        Path target = destination.folder();
        String name = destination.hiddenPrefix() + id;
        return new StagingFolder(inside ? target.resolve(name) : target.resolveSibling(name), target);
    }

    /** Undoes and deletes what killed runs left for this output. */
    static void clearAbandoned(OutputFolder destination) throws IOException {
        Path target = destination.folder();
        for (Path place : List.of(target, Objects.requireNonNullElse(target.getParent(), target))) {
            if (Files.isDirectory(place) && Files.isReadable(place)) {
                for (Path left : LockedFolder.find(place, destination.hiddenPrefix())) {
                    if (!LockedFolder.isInUse(left)) {
                        new StagingFolder(left, target).discard();
                    }
                }
            }
        }
    }

    Path parts() {
        return path.resolve("new");
    }

    private Path old() {
        return path.resolve("old");
    }

    private Path moving() {
        return path.resolve("moving");
    }

    /** Makes the result visible. The last step is the commit. */
    void publish() throws IOException {
        Files.createFile(parts().resolve(OutputFolder.SUCCESS));
        if (path.startsWith(target)) {
            Files.createDirectory(old());
            if (Files.exists(target.resolve(OutputFolder.SUCCESS))) {
                move(target.resolve(OutputFolder.SUCCESS), old().resolve(OutputFolder.SUCCESS));
            }
            moveResult(target, old());
            Files.createFile(moving());
            moveResult(parts(), target);
            return;
        }
        if (Files.exists(target)) {
            if (target.getFileSystem().supportedFileAttributeViews().contains("posix")) {
                Files.setPosixFilePermissions(parts(), Files.getPosixFilePermissions(target));
            }
            move(target, old());
        }
        move(parts(), target);
    }

    /** Puts the earlier result back unless the new one was committed, and deletes the rest. */
    void discard() throws IOException {
        if (Files.exists(old()) && !path.startsWith(target) && !Files.exists(target)) {
            move(old(), target);
        } else if (Files.exists(old())
                && path.startsWith(target)
                && !Files.exists(target.resolve(OutputFolder.SUCCESS))) {
            if (Files.exists(moving())) {
                moveResult(target, parts());
                Files.delete(moving());
            }
            moveResult(old(), target);
        }
        LockedFolder.delete(path);
    }

    /** Moves the part files, and then the marker. */
    private static void moveResult(Path from, Path to) throws IOException {
        List<Path> files = OutputFolder.entries(from).stream()
                .filter(OutputFolder::isOfAResult)
                .sorted(Comparator.comparing(file -> file.endsWith(OutputFolder.SUCCESS)))
                .toList();
        for (Path file : files) {
            move(file, to.resolve(file.getFileName()));
        }
    }

    private static void move(Path from, Path to) throws IOException {
        Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
    }
}
