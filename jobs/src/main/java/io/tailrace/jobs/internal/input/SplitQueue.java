package io.tailrace.jobs.internal.input;

import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.pipeline.Pipeline;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Exchange;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** The pieces of a table that one worker reads, which its threads take one after another. Thread-safe. */
public final class SplitQueue {
    /** With less memory than this for each lane, a reader's batches are so small that one more reader does harm. */
    private static final long BYTES_PER_LANE = 512 << 10;

    private final int lanes;
    private final TableScan scan;
    private final WorkerContext context;
    private final List<Split> splits;
    private final AtomicInteger taken = new AtomicInteger();

    /** @param lanes how many lanes the readers send to, for each of which every reader stages rows */
    public SplitQueue(TableScan scan, WorkerContext context, int lanes) {
        this.lanes = lanes;
        this.scan = scan;
        this.context = context;
        this.splits = scan.share(context.rank(), context.workers());
        context.progress().expect(splits.stream().mapToLong(Split::bytes).sum());
    }

    /** How many threads can usefully read. */
    private int readers() {
        long roomFor = context.resources().exchangeBytes() / BYTES_PER_LANE / lanes;
        return (int) Math.max(
                1,
                Math.min(Math.min(splits.size(), roomFor), context.resources().threads()));
    }

    /** Opens a piece that no other thread has taken, and counts its rows as progress. Null when none is left. */
    @Nullable
    ArrowReader openNext() throws IOException {
        int next = taken.getAndIncrement();
        if (next >= splits.size()) {
            return null;
        }
        return new ForwardingReader(scan.open(splits.get(next)), context.allocator()) {
            private long counted;

            @Override
            public boolean loadNextBatch() throws IOException {
                boolean loaded = super.loadNextBatch();
                long reached = loaded ? bytesRead() : splits.get(next).bytes();
                context.progress().read(loaded ? getVectorSchemaRoot().getRowCount() : 0, reached - counted);
                counted = reached;
                return loaded;
            }
        };
    }

    /** The start of a pipeline whose drivers read the share. */
    public Pipeline.Builder pipeline() {
        Schema schema = scan.rowSchema().schema();
        return Pipeline.from(
                        schema,
                        driverContext -> new TableScanOperator(this, schema, context.allocator(), driverContext))
                .drivers(readers());
    }

    /** A task for each reader, which together write the share into this worker's sender and finish it. */
    public List<Task> sendTo(Query query, Exchange exchange) {
        return query.openSinks(exchange, context.rank(), readers()).stream()
                .<Task>map(sink -> () -> send(sink))
                .toList();
    }

    /** A failure leaves the sink open, so that the query fails with the real cause and not with the sink's closing. */
    private void send(Sink sink) throws IOException, InterruptedException {
        for (ArrowReader next = openNext(); next != null; next = openNext()) {
            try (ArrowReader rows = next) {
                long count = 0;
                while (rows.loadNextBatch()) {
                    count += rows.getVectorSchemaRoot().getRowCount();
                    sink.write(rows.getVectorSchemaRoot(), rows);
                }
                sink.report(new Statistics(count, rows.bytesRead(), 0, 0, 0));
            }
        }
        sink.finish();
    }
}
