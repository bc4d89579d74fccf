package io.tailrace.jobs.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One worker's side of the two-phase commit of a result. Worker 0, the coordinator, creates the staging folder. Each
 * worker syncs its own files and then votes, and the coordinator publishes the folder once all have voted. Until a worker
 * votes no commit can happen, so any worker may then delete the folder.
 */
public final class OutputCommitter implements AutoCloseable {
    private enum State {
        WRITING,
        VOTED,
        ABANDONED
    }

    private final Worker worker;
    private final boolean coordinator;
    private final AtomicReference<State> state = new AtomicReference<>(State.WRITING);
    private volatile @Nullable StagingFolder staging;
    private volatile @Nullable LockedFolder lock;
    private @Nullable PartFileWriter parts;

    public OutputCommitter(Worker worker) {
        this.worker = worker;
        this.coordinator = worker.context().rank() == 0;
    }

    /** A collective step: creates the staging folder for a result of {@code files} files, each written by some worker. */
    public PartFileWriter begin(OutputFolder destination, RowSchema rowSchema, int files) throws Exception {
        boolean inside = worker.collectives()
                .allGather("stage", Boolean.class, () -> coordinator && createStagingFolder(destination))
                .get(0);
        StagingFolder folder =
                StagingFolder.of(destination, inside, worker.query().id());
        staging = folder;
        worker.collectives().runOnAll("shared", () -> {
            if (!Files.isDirectory(folder.parts())) {
                throw JobException.refused(
                        "Worker " + worker.context().rank() + " would write to " + destination.path()
                                + ", which is not worker 0's output folder: give all the same --out, on a file system that they share.");
            }
            try {
                parts = new PartFileWriter(worker.context(), destination, folder.parts(), rowSchema, files);
            } catch (IOException e) {
                throw OutputFolder.unwritable(destination.displayPath(), e);
            }
        });
        return requireNonNull(parts);
    }

    /** Returns whether the staging folder is inside the output folder. */
    private boolean createStagingFolder(OutputFolder destination) {
        try {
            StagingFolder.clearAbandoned(destination);
            destination.checkWritable();
            StagingFolder folder =
                    StagingFolder.create(destination, worker.query().id());
            staging = folder;
            lock = LockedFolder.lock(folder.path());
            Files.createDirectory(folder.parts());
            return folder.isInside();
        } catch (IOException e) {
            throw OutputFolder.unwritable(destination.displayPath(), e);
        }
    }

    /** A collective step, the job's last. Returns every worker's files. */
    public List<JobResult.Part> commit() throws Exception {
        PartFileWriter writer = parts;
        if (writer == null) {
            worker.query().finish();
            return List.of();
        }
        worker.context().progress().enter("syncing");
        writer.sync(worker.tasks());
        // The vote is a round of its own, so that a worker which finishes early is not in doubt while it waits.
        List<JobResult.Part> all = writer.allParts(
                worker.collectives().allGather("written", PartFileWriter.Written[].class, writer::written));
        worker.context().progress().enter("committing");
        if (!state.compareAndSet(State.WRITING, State.VOTED)) {
            throw JobException.failed("The job was abandoned before its commit.");
        }
        if (coordinator) {
            voteAndPublish(writer.destination(), all.size());
        } else {
            voteAndAwaitOutcome(writer.destination());
        }
        return all;
    }

    private void voteAndPublish(OutputFolder destination, int files) throws Exception {
        worker.collectives().runOnAll("vote", () -> {});
        try {
            StagingFolder folder = requireNonNull(staging);
            // A run that was killed while this one ran must not stand in its way.
            StagingFolder.clearAbandoned(destination);
            folder.excludeOtherRuns(destination);
            destination.checkWritable();
            int found = OutputFolder.list(folder.parts()).size();
            if (found != files) {
                throw new IOException("worker 0 finds " + found + " files where " + files + " were written");
            }
            folder.publish();
        } catch (IOException | JobException e) {
            JobException failure = JobException.failed(
                    "The result could not be put in " + destination.displayPath() + " (" + JobErrors.reason(e) + ").",
                    e);
            announce(String.valueOf(failure.getMessage()));
            throw failure;
        }
        announce("");
    }

    /** The outcome stands, whether or not the others hear of it. */
    private void announce(String failure) {
        try {
            var unused = worker.query().allGather("outcome", failure.getBytes(UTF_8));
            worker.query().finish();
        } catch (ExchangeException workerLost) {
            // That worker says that it does not know the outcome.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void voteAndAwaitOutcome(OutputFolder destination) throws Exception {
        String failure;
        try {
            worker.collectives().runOnAll("vote", () -> {});
            failure =
                    new String(worker.query().allGather("outcome", new byte[0]).get(0), UTF_8);
        } catch (ExchangeException e) {
            throw JobException.failed(
                    "The outcome is unknown, because this worker had voted to commit (" + JobErrors.reason(e)
                            + "): see whether " + destination.displayPath() + " has a new "
                            + OutputFolder.SUCCESS_MARKER + ".",
                    e);
        }
        worker.query().finishAsync().exceptionally(lostAfterTheOutcome -> null).join();
        if (!failure.isEmpty()) {
            throw JobException.failed(failure);
        }
    }

    /**
     * Makes sure that this worker never votes, and deletes the staging folder. Any thread may call this, wherever the
     * worker's own thread is.
     *
     * @return false if the worker has voted: then nothing is touched, and the outcome is unknown
     */
    @CanIgnoreReturnValue
    public boolean abandon() {
        if (state.compareAndExchange(State.WRITING, State.ABANDONED) == State.VOTED) {
            return false;
        }
        cleanUp();
        return true;
    }

    /** Deletes the staging folder, unless the coordinator may yet commit it. */
    @Override
    public void close() {
        if (!abandon() && coordinator) {
            cleanUp();
        }
    }

    private void cleanUp() {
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
