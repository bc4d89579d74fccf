package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.internal.storage.Storage;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.InputListing;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.output.PieceAssembler;
import io.tailrace.jobs.internal.output.PieceWriter;
import io.tailrace.jobs.internal.output.WrittenFile;
import io.tailrace.jobs.internal.worker.PlanJournal;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.stored.TaskOutput;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/** The one process of a run that plans the job or resumes it, orders its stages, commits, and empties the checkpoint. */
final class Coordinator {
    private final TaskJob job;
    private final Worker worker;
    private final WorkerContext context;
    private final CheckpointFolder folder;
    private final OutputCommitter output;

    /** Of this run alone, so they are not stored with a plan or a task. */
    private final List<String> notes = new ArrayList<>();

    Coordinator(TaskJob job, Worker alone, CheckpointFolder folder, OutputCommitter output) {
        this.job = job;
        this.worker = alone;
        this.context = alone.context();
        this.folder = folder;
        this.output = output;
    }

    StoredResult run(StageLoop.Runner runner) throws Exception {
        context.progress().enter("opening the checkpoint");
        folder.lock(context::keepAlive);
        if (folder.holdsOnlyOtherJobs()) {
            announce("The checkpoint in " + folder.location() + " was of another job, so it was not used.");
        }
        Optional<StoredResult> committed = findCommitted();
        if (committed.isPresent()) {
            notes.add("An earlier run had committed the result, so this one only emptied the checkpoint.");
            empty();
            return committed.get().reused().withNotes(notes);
        }
        context.progress().enter("planning");
        TaskExecutor executor = resumeOrPlan();
        StageLoop loop = new StageLoop(executor, folder, output, runner, this::announce);
        Optional<OutputFolder> destination = executor.destination();
        Path delivered = context.temp().resolve("result");
        List<StoredStage> stages = loop.run(last -> {
            // What has gone into a stream cannot be taken back, so damage must be found first.
            if (destination.isEmpty()) {
                download(last, delivered);
            } else if (destination.get().isStream()) {
                readPieces(last, task -> PieceWriter.Bytes.DISCARDED);
            }
        });
        StoredStage last = stages.get(stages.size() - 1);
        if (destination.filter(place -> !place.isStream()).isPresent()) {
            // From here on, a failure discards them.
            output.adopt(last.files());
        }
        context.checkInputs();
        List<WrittenFile> files = destination.filter(OutputFolder::isStream).isPresent()
                ? context.duckDb().untimed(() -> stream(last, destination.get()))
                : last.files();
        StoredResult result = describe(executor, stages, files, loop.tally());
        if (destination.isEmpty()) {
            var unused = context.duckDb().untimed(() -> {
                executor.plan().deliver(delivered);
                return true;
            });
        } else {
            // A later run must be able to tell that the input is the same, and that the files are not an earlier
            // result's.
            if (executor.stored().resumable() && !job.overwrites()) {
                folder.write(CheckpointFolder.RESULT, result);
            }
            folder.checkLocked();
            output.adopt(files);
            // The commit reports its progress to the worker's own query, and each of its requests has a time limit.
            try (Heartbeat alive = job.output().orElseThrow().isFolder() ? null : new Heartbeat(context)) {
                var unused = output.commit();
            }
        }
        empty();
        return result.withNotes(notes);
    }

    /** Shows a note at once, and again with the result. */
    private void announce(String note) {
        if (!notes.contains(note)) {
            notes.add(note);
            context.progress().note(note);
        }
    }

    /** The result of a run that was killed after its commit. One that may be overwritten is simply committed again. */
    private Optional<StoredResult> findCommitted() throws IOException, InterruptedException {
        Optional<Output> place = job.output().filter(to -> to.stream().isEmpty() && !to.overwrites());
        Optional<StoredResult> result =
                place.isEmpty() ? Optional.empty() : folder.read(CheckpointFolder.RESULT, StoredResult.class);
        if (result.isEmpty() || !areUnchanged(result.get().listings())) {
            return Optional.empty();
        }
        Map<String, Long> sizes =
                result.get().files().stream().collect(Collectors.toMap(WrittenFile::name, WrittenFile::bytes));
        return OutputFolder.holdsResult(place.get(), sizes, context) ? result : Optional.empty();
    }

    /** Listing objects also has them checked again before the commit. */
    private boolean areUnchanged(List<PlanJournal.Listing> listings) {
        return listings.stream()
                .allMatch(listing ->
                        InputListing.of(listing.inputs(), context).version().equals(listing.version()));
    }

    private TaskExecutor resumeOrPlan() throws Exception {
        Optional<StoredPlan> stored = folder.read(CheckpointFolder.PLAN, StoredPlan.class)
                .filter(plan -> StoredPlan.RELEASE.equals(plan.release()));
        String unusable;
        if (stored.isEmpty()) {
            unusable = folder.has(CheckpointFolder.PLAN) ? "its plan is damaged, or from another release" : "";
        } else if (!stored.get().resumable()) {
            unusable = "the job may read files that are not its tables, which may have changed";
        } else if (!areUnchanged(stored.get().listings())) {
            unusable = "the input has changed since";
        } else {
            return resume(stored.get());
        }
        if (!unusable.isEmpty()) {
            announce("The checkpoint in " + folder.location() + " was not used, because " + unusable + ".");
        }
        folder.deleteThisJob();
        return TaskExecutor.plan(job, worker, folder, output);
    }

    private TaskExecutor resume(StoredPlan stored) throws Exception {
        try {
            TaskExecutor executor = TaskExecutor.replay(job, worker, folder, stored);
            // From here on the files are watched, but one may have changed just before it was opened.
            if (!areUnchanged(stored.listings().stream()
                    .filter(listing -> !listing.inputs().stream().allMatch(Storage::isS3))
                    .toList())) {
                throw new PlanJournal.MismatchException("the input");
            }
            // This refuses an output that has been filled meanwhile, before any task runs.
            var unused = executor.destination().map(output::stage);
            return executor;
        } catch (PlanJournal.MismatchException e) {
            folder.deleteThisJob();
            throw JobException.failed(
                    "The checkpoint in " + folder.location() + " differs from this job in " + e.getMessage()
                            + ", so it has been discarded: run the job again.",
                    e);
        }
    }

    private void download(StoredStage stage, Path file) throws IOException {
        Files.deleteIfExists(file);
        try (FileChannel out = FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            readPieces(stage, task -> new PieceWriter.Bytes() {
                @Override
                public void append(int piece, ByteBuffer bytes) throws IOException {
                    while (bytes.hasRemaining()) {
                        out.write(bytes);
                    }
                }

                @Override
                public void end(int piece) {}
            });
        }
    }

    private List<WrittenFile> stream(StoredStage stage, OutputFolder destination) throws IOException {
        var unused = output.stage(destination);
        AssembleStage.Pieces pieces = AssembleStage.Pieces.of(stage, destination);
        try (PieceAssembler assembler =
                PieceAssembler.within(output, context, destination, pieces.files(), pieces.header())) {
            readPieces(stage, assembler::from);
            return assembler.finish();
        }
    }

    private void readPieces(StoredStage stage, IntFunction<PieceWriter.Bytes> out) throws IOException {
        for (TaskOutput task : stage.outputs()) {
            PieceRows.copy(
                    stage.store()
                            .openReader(stage.exchange(), List.of(task), 0, 1, context.allocator())
                            .asReader(),
                    out.apply(task.task()),
                    context::keepAlive);
        }
    }

    private StoredResult describe(
            TaskExecutor executor, List<StoredStage> stages, List<WrittenFile> files, TaskTally tally) {
        Set<String> all = new LinkedHashSet<>(executor.stored().notes());
        List<JobResult.Column> columns = List.of();
        for (StoredStage stage : stages) {
            for (TaskRecord record : stage.records()) {
                all.addAll(record.notes());
                columns = columns.isEmpty() ? record.manifest().columns() : columns;
            }
        }
        boolean printed = executor.destination().isEmpty();
        return new StoredResult(
                executor.stored().listings(),
                printed ? List.of() : files,
                printed ? files.get(0).rows() : 0,
                columns,
                List.copyOf(all),
                tally.tasks(),
                tally.profiles(),
                tally.rowsReadByWorker());
    }

    /** The result stands whether or not this succeeds. */
    private void empty() {
        context.progress().enter("emptying the checkpoint");
        try {
            folder.deleteAll();
        } catch (IOException | RuntimeException e) {
            notes.add(
                    "The checkpoint in " + folder.location() + " could not be emptied (" + JobErrors.reason(e) + ").");
        }
    }
}
