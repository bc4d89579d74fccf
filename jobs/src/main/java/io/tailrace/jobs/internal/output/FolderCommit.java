package io.tailrace.jobs.internal.output;

import static java.util.Objects.requireNonNull;

import io.tailrace.internal.storage.FileSync;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ReopeningFileChannel;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Commits to a folder that all the workers share, by way of a {@link StagingFolder}. */
final class FolderCommit implements CommitProtocol {
    /** A journal commits the syncs that wait together in one go, and NFS overlaps their round trips. */
    private static final int MAX_CONCURRENT_SYNCS = 16;

    private final Worker worker;
    private final OutputFolder destination;
    private final String id;

    /** Attempts of a task may write one file at once, with the same bytes. So each writes it aside, and then moves it. */
    private final Map<String, Path> writtenAside = new ConcurrentHashMap<>();

    private final Set<Path> subfolders = ConcurrentHashMap.newKeySet();
    private volatile @Nullable StagingFolder staging;
    private volatile @Nullable LockedFolder lock;

    FolderCommit(Worker worker, OutputFolder destination, String id) {
        this.id = id;
        this.worker = worker;
        this.destination = destination;
    }

    /** Returns whether the staging folder is inside the output folder. */
    @Override
    public String prepare() throws IOException {
        StagingFolder.clearAbandoned(destination);
        destination.checkWritable();
        StagingFolder folder = StagingFolder.create(destination, id);
        staging = folder;
        lock = LockedFolder.lock(folder.path());
        Files.createDirectory(folder.parts());
        return String.valueOf(folder.isInside());
    }

    @Override
    public void join(String inside) {
        staging = StagingFolder.of(destination, Boolean.parseBoolean(inside), id);
        if (!Files.isDirectory(parts())) {
            throw JobException.refused(
                    "Worker " + worker.context().rank() + " would write to " + destination.path()
                            + ", which is not worker 0's output folder: give all the same --out, on a file system that they share.");
        }
    }

    @Override
    public Optional<Path> stagingFolder() {
        return Optional.of(parts());
    }

    private Path parts() {
        return requireNonNull(staging).parts();
    }

    @Override
    public boolean foldsCase() {
        return Files.exists(
                parts().resolveSibling(parts().getFileName().toString().toUpperCase(Locale.ROOT)));
    }

    @Override
    public WritableByteChannel create(String name) throws IOException {
        // The staging folder itself is never created here, since another worker may have just discarded it.
        Path relative = Path.of(name);
        for (int depth = 1; depth < relative.getNameCount(); depth++) {
            Path folder = parts().resolve(relative.subpath(0, depth));
            if (!subfolders.contains(folder)) {
                try {
                    Files.createDirectory(folder);
                } catch (FileAlreadyExistsException anotherWriterHasTheValue) {
                    // Both write into it.
                }
                subfolders.add(folder);
            }
        }
        if (!worker.context().runsTasks()) {
            return new ReopeningFileChannel(parts().resolve(relative));
        }
        Path aside = parts().resolveSibling("attempt-" + LockedFolder.newId());
        writtenAside.put(name, aside);
        return new ReopeningFileChannel(aside);
    }

    /** Also checks that each file then has the size that it was written with. */
    @Override
    public List<WrittenFile> sync(List<WrittenFile> own) {
        Queue<Task> syncs = new ConcurrentLinkedQueue<>();
        for (WrittenFile file : own) {
            syncs.add(() -> {
                Path path = parts().resolve(file.name());
                Path written = writtenAside.getOrDefault(file.name(), path);
                if (FileSync.syncFile(written) != file.bytes()) {
                    throw PartFileVerifier.incomplete(path);
                }
                if (!written.equals(path)) {
                    Files.move(written, path, StandardCopyOption.ATOMIC_MOVE);
                }
            });
        }
        runConcurrently(syncs);
        subfolders.forEach(folder -> syncs.add(() -> FileSync.syncFolder(folder)));
        runConcurrently(syncs);
        return own;
    }

    private void runConcurrently(Queue<Task> syncs) {
        worker.tasks().runAll(Collections.nCopies(Math.min(syncs.size(), MAX_CONCURRENT_SYNCS), () -> {
            for (Task sync = syncs.poll(); sync != null; sync = syncs.poll()) {
                worker.context().keepAlive();
                try {
                    sync.run();
                } catch (IOException e) {
                    throw destination.cannotWrite(e);
                }
            }
        }));
    }

    @Override
    public void publish(List<WrittenFile> all) throws IOException {
        StagingFolder folder = requireNonNull(staging);
        // A run that was killed while this one ran must not stand in its way.
        StagingFolder.clearAbandoned(destination);
        folder.excludeOtherRuns(destination);
        destination.checkWritable();
        Set<String> found;
        try (Stream<Path> files = Files.find(parts(), Integer.MAX_VALUE, (path, file) -> !file.isDirectory())) {
            found = files.map(file -> parts().relativize(file).toString()).collect(Collectors.toSet());
        }
        if (found.size() != all.size()) {
            throw new IOException("worker 0 finds " + found.size() + " files where " + all.size() + " were written");
        }
        for (WrittenFile file : all) {
            if (!found.contains(file.name())) {
                throw new IOException("the file system has put " + file.name() + " under another name");
            }
        }
        folder.publish();
    }

    @Override
    public void cleanUp(List<WrittenFile> voted) {
        StagingFolder folder = staging;
        if (folder == null) {
            return;
        }
        try {
            // The lock keeps other runs out of the rollback, and is closed before its file is deleted.
            try (LockedFolder held = lock) {
                if (held != null) {
                    folder.rollBack();
                }
            }
            folder.discard();
        } catch (IOException anotherWorkerIsStillWriting) {
            // That worker deletes the rest, or else the next run does.
        }
    }
}
