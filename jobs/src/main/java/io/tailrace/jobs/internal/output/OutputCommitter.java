package io.tailrace.jobs.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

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
import org.jspecify.annotations.Nullable;

/**
 * One worker's part in making a result appear whole or not at all. Rank 0 makes the staging folder, and publishes it when
 * every worker has voted. Until a worker votes no commit can happen, so any worker may then delete the folder.
 */
public final class OutputCommitter implements AutoCloseable {
    private final Worker worker;
    private final boolean leads;
    private @Nullable StagingFolder staging;
    private @Nullable LockedFolder claim;
    private @Nullable PartFileWriter parts;
    private boolean voted;

    public OutputCommitter(Worker worker) {
        this.worker = worker;
        this.leads = worker.context().rank() == 0;
    }

    /** A collective step: makes the staging folder for a result of {@code files} files, each written by some worker. */
    public PartFileWriter begin(OutputFolder destination, RowSchema rowSchema, int files) throws Exception {
        boolean inside = worker.collectives()
                .allGather("stage", Boolean.class, () -> leads && makeFolder(destination))
                .get(0);
        StagingFolder folder =
                StagingFolder.of(destination, inside, worker.query().id());
        staging = folder;
        worker.collectives().runOnAll("shared", () -> {
            if (!Files.isDirectory(folder.parts())) {
                throw JobException.refused(
                        "Worker " + worker.context().rank() + " would write to " + destination.folder()
                                + ", which is not worker 0's output folder: give all the same --out, on a file system that they share.");
            }
            parts = new PartFileWriter(worker.context(), destination, folder.parts(), rowSchema, files);
        });
        return requireNonNull(parts);
    }

    /** Returns whether the staging folder is inside the output folder. */
    private boolean makeFolder(OutputFolder destination) {
        try {
            StagingFolder.clearAbandoned(destination);
            destination.checkMayFill();
            boolean inside = StagingFolder.goesInside(destination.folder());
            staging = StagingFolder.of(destination, inside, worker.query().id());
            claim = LockedFolder.claim(Files.createDirectories(staging.path()));
            Files.createDirectory(staging.parts());
            return inside;
        } catch (IOException e) {
            throw OutputFolder.unwritable(destination.named(), e);
        }
    }

    /** A collective step, the job's last. Returns every worker's files. */
    public List<JobResult.Part> commit() throws Exception {
        PartFileWriter writer = parts;
        if (writer == null) {
            worker.query().finish();
            return List.of();
        }
        // The vote is a round of its own, so that a worker which finishes early is not in doubt while it waits.
        List<JobResult.Part> all = writer.inOrder(
                worker.collectives().allGather("written", PartFileWriter.Written[].class, writer::written));
        worker.context().progress().enter("committing");
        voted = true;
        if (leads) {
            lead(writer.destination());
        } else {
            follow(writer.destination());
        }
        return all;
    }

    private void lead(OutputFolder destination) throws Exception {
        worker.collectives().runOnAll("vote", () -> {});
        try {
            destination.checkMayFill();
            requireNonNull(staging).publish();
        } catch (IOException | JobException e) {
            JobException failure = JobException.failed(
                    "The result could not be put in " + destination.named() + " (" + JobErrors.reason(e) + ").", e);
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

    private void follow(OutputFolder destination) throws Exception {
        String failure;
        try {
            worker.collectives().runOnAll("vote", () -> {});
            failure =
                    new String(worker.query().allGather("outcome", new byte[0]).get(0), UTF_8);
        } catch (ExchangeException e) {
            throw JobException.failed(
                    "The outcome is unknown, because this worker had voted to commit (" + JobErrors.reason(e)
                            + "): see whether " + destination.named() + " has a new " + OutputFolder.SUCCESS + ".",
                    e);
        }
        worker.query().finishAsync().exceptionally(lostAfterTheOutcome -> null).join();
        if (!failure.isEmpty()) {
            throw JobException.failed(failure);
        }
    }

    /** Deletes the staging folder, unless rank 0 may yet commit it. */
    @Override
    public void close() {
        try (LockedFolder held = claim) {
            if (staging != null && (held != null || !voted)) {
                staging.discard();
            }
        } catch (IOException anotherWorkerIsStillWriting) {
            // That worker deletes the rest, or else the next run does.
        }
    }
}
