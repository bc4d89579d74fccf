package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.internal.output.WrittenFile;
import io.tailrace.jobs.internal.worker.PlanJournal;
import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A job's result as JSON: for the other workers, and for a later run if this one is killed once it has committed. */
record StoredResult(
        List<PlanJournal.Listing> listings,
        List<WrittenFile> files,
        long printedRows,
        List<JobResult.Column> columns,
        List<String> notes,
        List<JobResult.StageTasks> tasks,
        List<StageProfile> stages,
        List<Long> rowsReadByWorker) {

    /** The same result, for a run that finds it committed. */
    StoredResult reused() {
        return new StoredResult(
                listings,
                files,
                printedRows,
                columns,
                notes,
                tasks.stream()
                        .map(stage -> new JobResult.StageTasks(stage.stage(), stage.total(), stage.total(), 0))
                        .toList(),
                List.of(),
                List.of());
    }

    StoredResult withNotes(List<String> more) {
        return new StoredResult(
                listings,
                files,
                printedRows,
                columns,
                Stream.concat(notes.stream(), more.stream()).toList(),
                tasks,
                stages,
                rowsReadByWorker);
    }

    JobResult toResult(Optional<Output> output, int workers, long startNanos) {
        List<Long> rowsRead = new ArrayList<>(rowsReadByWorker);
        while (rowsRead.size() < workers) {
            rowsRead.add(0L);
        }
        return new JobResult(
                rowsRead.size(),
                files.stream().map(file -> file.partOf(output.orElseThrow())).toList(),
                notes,
                Profile.of(List.of(), stages, List.of()),
                Duration.ofNanos(System.nanoTime() - startNanos),
                columns,
                rowsRead,
                printedRows,
                tasks);
    }
}
