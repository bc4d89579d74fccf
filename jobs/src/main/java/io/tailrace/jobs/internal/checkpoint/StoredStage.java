package io.tailrace.jobs.internal.checkpoint;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.output.WrittenFile;
import io.tailrace.jobs.internal.worker.PlanJournal;
import io.tailrace.stored.ExchangeStore;
import io.tailrace.stored.PartitionSizes;
import io.tailrace.stored.StoredExchange;
import io.tailrace.stored.TaskOutput;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;

/** A stage all of whose tasks have committed, pinned to those attempts. */
public record StoredStage(int number, ExchangeStore store, StoredExchange exchange, List<TaskOutput> outputs) {
    /** Names exactly these attempts, for another process. It travels as JSON. */
    record Reference(int number, String exchange, int tasks, String attempts) {}

    Reference reference() {
        return new Reference(
                number,
                exchange.name(),
                outputs.size(),
                PlanJournal.digest(outputs.stream().map(TaskOutput::attemptId).collect(joining())));
    }

    public long rows() {
        return outputs.stream().mapToLong(TaskOutput::rows).sum();
    }

    /** The rows' size in memory. */
    public long bytes() {
        return outputs.stream().mapToLong(TaskOutput::bytes).sum();
    }

    /** The sizes of all its partitions. */
    public PartitionSizes sizes() throws IOException {
        return store.sizes(exchange, outputs, 0, exchange.partitions());
    }

    /** For each of these outputs, a function of the sizes of some of its partitions. */
    public <T> List<T> sizesByOutput(List<TaskOutput> chosen, int from, int to, Function<PartitionSizes, T> summary) {
        return Concurrently.map(chosen, Concurrently.REQUESTS / 2, output -> {
            try {
                return summary.apply(store.sizes(exchange, List.of(output), from, to));
            } catch (IOException e) {
                throw JobErrors.explain(e);
            }
        });
    }

    /** The result's files that its tasks made, in order of name. */
    List<WrittenFile> files() {
        return records().stream()
                .flatMap(record -> record.files().stream())
                .sorted(Comparator.comparing(WrittenFile::name))
                .toList();
    }

    List<TaskRecord> records() {
        return outputs.stream()
                .map(output -> TaskRecord.decode(output.payload()))
                .toList();
    }
}
