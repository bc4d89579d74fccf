package io.tailrace.jobs.internal.sql.run;

import io.tailrace.RuntimeFilter;
import io.tailrace.Sink;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.sql.plan.Stage;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Runs a stage on this worker, and gives its rows to its sinks and to the filters that are built from it. */
final class StageOutput {
    private final Stage stage;
    private final FragmentExecution execution;
    private final List<Sink> sinks;
    private final List<RuntimeFilter.Part> filterParts;

    StageOutput(Stage stage, FragmentExecution execution, List<Sink> sinks, List<RuntimeFilter.Part> filterParts) {
        this.stage = stage;
        this.execution = execution;
        this.sinks = sinks;
        this.filterParts = filterParts;
    }

    /** On a failure the sinks stay open, because closing one would fail the query with a cause that hides the real one. */
    void run(CompletableFuture<?> start) throws Exception {
        if (execution.run(start, this::send)) {
            filterParts.forEach(RuntimeFilter.Part::finish);
        } else {
            filterParts.forEach(RuntimeFilter.Part::close);
        }
        CompletableFuture.allOf(sinks.stream().map(Sink::finishAsync).toArray(CompletableFuture<?>[]::new))
                .get();
    }

    private void send(DuckDbSession session) throws IOException, InterruptedException {
        try (ArrowReader rows = execution.open(session, stage.rowSchema())) {
            while (!stopIfUnneeded() && rows.loadNextBatch()) {
                VectorSchemaRoot batch = rows.getVectorSchemaRoot();
                filterParts.forEach(part -> part.add(batch, rows));
                for (Sink sink : sinks) {
                    sink.write(batch);
                }
            }
        }
    }

    /** Stops the stage if no reader needs more rows, and returns whether it did. Any thread may call this. */
    boolean stopIfUnneeded() {
        if (sinks.stream().anyMatch(Sink::wantsInput)) {
            return false;
        }
        execution.stop();
        return true;
    }
}
