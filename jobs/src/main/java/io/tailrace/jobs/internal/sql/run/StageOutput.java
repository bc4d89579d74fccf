package io.tailrace.jobs.internal.sql.run;

import io.tailrace.RuntimeFilter;
import io.tailrace.Sink;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.sql.plan.Stage;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Runs a stage on this worker, and gives its rows to its sinks and to the filters that are built from it. */
final class StageOutput {
    private final Stage stage;
    private final FragmentExecution execution;
    private final List<List<Sink>> drivers;
    private final List<Sink> sinks;
    private final List<RuntimeFilter.Part> filterParts;
    private final BroadcastGuard guard;
    private final BufferAllocator allocator;
    private long sentBytes;

    /** @param drivers for each thread that writes, a sink for each of the stage's exchanges */
    StageOutput(
            Stage stage,
            FragmentExecution execution,
            List<List<Sink>> drivers,
            List<RuntimeFilter.Part> filterParts,
            BroadcastGuard guard,
            BufferAllocator allocator) {
        this.stage = stage;
        this.execution = execution;
        this.drivers = drivers;
        this.sinks = drivers.stream().flatMap(List::stream).toList();
        this.filterParts = filterParts;
        this.guard = guard;
        this.allocator = allocator;
    }

    /** On a failure the sinks stay open, because closing one would fail the query with a cause that hides the real one. */
    void run(CompletableFuture<?> start) throws Exception {
        boolean whole = execution.run(start, this::send);
        guard.report(stage, sentBytes);
        if (sentBytes > guard.maxBytes(stage)) {
            guard.verdict().get();
        }
        filterParts.forEach(whole ? RuntimeFilter.Part::finish : RuntimeFilter.Part::close);
        CompletableFuture.allOf(sinks.stream().map(Sink::finishAsync).toArray(CompletableFuture<?>[]::new))
                .get();
    }

    private void send(DuckDbSession session) throws IOException, InterruptedException {
        long maxBytes = guard.maxBytes(stage);
        try (ArrowReader rows = execution.open(session, stage.rowSchema());
                SinkWriters writers = new SinkWriters(drivers, allocator)) {
            while (!stopIfUnneeded() && rows.loadNextBatch()) {
                VectorSchemaRoot batch = rows.getVectorSchemaRoot();
                sentBytes += batch.getFieldVectors().stream()
                        .mapToLong(FieldVector::getBufferSize)
                        .sum();
                if (sentBytes > maxBytes) {
                    break;
                }
                filterParts.forEach(part -> part.add(batch, rows));
                writers.write(batch);
            }
            writers.finish();
        }
    }

    /** Stops the stage if no reader needs more rows, and returns whether it did. Any thread may call this. */
    boolean stopIfUnneeded() {
        if (!guard.isGivenUp() && sinks.stream().anyMatch(Sink::wantsInput)) {
            return false;
        }
        execution.stop();
        return true;
    }
}
