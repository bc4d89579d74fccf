package io.tailrace.jobs.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.ClaimedFolder;
import io.tailrace.jobs.internal.Failures;
import io.tailrace.jobs.internal.Layout;
import io.tailrace.jobs.internal.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One worker's part in making a result appear whole or not at all. Rank 0 makes the hidden folder, and publishes it when
 * every worker has voted. Until a worker votes no commit can happen, so any worker may then delete the folder.
 */
public final class Commit implements AutoCloseable {
    private final Worker worker;
    private final Destination destination;
    private final Layout layout;
    private final int files;
    private final boolean leads;
    private @Nullable HiddenFolder hidden;
    private @Nullable ClaimedFolder claim;
    private @Nullable PartFiles parts;
    private boolean voted;

    public Commit(Worker worker, Destination destination, Layout layout, int files) {
        this.worker = worker;
        this.destination = destination;
        this.layout = layout;
        this.files = files;
        this.leads = worker.workspace().rank() == 0;
    }

    /** A collective step. */
    public PartFiles begin() throws Exception {
        String inside = worker.agree("stage", () -> leads ? List.of(String.valueOf(makeFolder())) : List.of())
                .get(0)
                .get(0);
        HiddenFolder folder = HiddenFolder.of(
                destination, Boolean.parseBoolean(inside), worker.query().id());
        hidden = folder;
        worker.agree("shared", () -> {
            if (!Files.isDirectory(folder.parts())) {
                throw JobException.refused(
                        "Worker " + worker.workspace().rank() + " would write to " + destination.folder()
                                + ", which is not worker 0's output folder: give all the same --out, on a file system that they share.");
            }
            parts = new PartFiles(worker.workspace(), destination, folder.parts(), layout, files);
            return List.of();
        });
        return requireNonNull(parts);
    }

    /** Returns whether the hidden folder is inside the output folder. */
    private boolean makeFolder() {
        try {
            HiddenFolder.clearAbandoned(destination);
            destination.checkMayFill();
            boolean inside = HiddenFolder.goesInside(destination.folder());
            hidden = HiddenFolder.of(destination, inside, worker.query().id());
            claim = ClaimedFolder.claim(Files.createDirectories(hidden.path()));
            Files.createDirectory(hidden.parts());
            return inside;
        } catch (IOException e) {
            throw Destination.unwritable(destination.named(), e);
        }
    }

    /** A collective step, the job's last. Returns every worker's files. */
    public List<JobResult.Part> complete() throws Exception {
        // The vote is a round of its own, so that a worker which finishes early is not in doubt while it waits.
        List<JobResult.Part> all = inOrder(worker.agree("written", requireNonNull(parts)::report));
        worker.workspace().progress().enter("committing");
        voted = true;
        if (leads) {
            lead();
        } else {
            follow();
        }
        return all;
    }

    private void lead() throws Exception {
        worker.agree("vote", List::of);
        try {
            destination.checkMayFill();
            requireNonNull(hidden).publish();
        } catch (IOException | JobException e) {
            JobException failure = JobException.failed(
                    "The result could not be put in " + destination.named() + " (" + Failures.reason(e) + ").", e);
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

    private void follow() throws Exception {
        String failure;
        try {
            worker.agree("vote", List::of);
            failure =
                    new String(worker.query().allGather("outcome", new byte[0]).get(0), UTF_8);
        } catch (ExchangeException e) {
            throw JobException.failed(
                    "The outcome is unknown, because this worker had voted to commit (" + Failures.reason(e)
                            + "): see whether " + destination.named() + " has a new " + Destination.SUCCESS + ".",
                    e);
        }
        worker.query().finishAsync().exceptionally(lostAfterTheOutcome -> null).join();
        if (!failure.isEmpty()) {
            throw JobException.failed(failure);
        }
    }

    private List<JobResult.Part> inOrder(List<List<String>> reports) {
        Map<Integer, JobResult.Part> byNumber = new TreeMap<>();
        for (List<String> report : reports) {
            for (String line : report) {
                String[] numbers = line.split(" ", -1);
                int file = Integer.parseInt(numbers[0]);
                byNumber.put(
                        file,
                        new JobResult.Part(
                                destination.named().resolve(destination.fileName(file, files)),
                                Long.parseLong(numbers[1]),
                                Long.parseLong(numbers[2])));
            }
        }
        if (byNumber.size() != files) {
            throw new IllegalStateException("The workers wrote " + byNumber.size() + " of " + files + " files.");
        }
        return List.copyOf(byNumber.values());
    }

    /** Deletes the hidden folder, unless rank 0 may yet commit it. */
    @Override
    public void close() {
        try (ClaimedFolder held = claim) {
            if (hidden != null && (held != null || !voted)) {
                hidden.discard();
            }
        } catch (IOException anotherWorkerIsStillWriting) {
            // That worker deletes the rest, or else the next run does.
        }
    }
}
