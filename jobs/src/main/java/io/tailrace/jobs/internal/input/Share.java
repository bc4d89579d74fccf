package io.tailrace.jobs.internal.input;

import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.jobs.internal.ForwardingReader;
import io.tailrace.jobs.internal.Task;
import io.tailrace.jobs.internal.Workspace;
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
public final class Share {
    /** With less memory than this for each lane, a reader's batches are so small that one more reader does harm. */
    private static final long BYTES_PER_LANE = 512 << 10;

    private final int lanes;
    private final Scan scan;
    private final Workspace workspace;
    private final List<Split> splits;
    private final AtomicInteger taken = new AtomicInteger();

    /** @param lanes how many lanes the readers send to, for each of which every reader stages rows */
    public Share(Scan scan, Workspace workspace, int lanes) {
        this.lanes = lanes;
        this.scan = scan;
        this.workspace = workspace;
        this.splits = scan.share(workspace.rank(), workspace.workers());
        workspace.progress().expect(splits.stream().mapToLong(Split::bytes).sum());
    }

    /** How many threads can usefully read. */
    private int readers() {
        long roomFor = workspace.budget().exchangeBytes() / BYTES_PER_LANE / lanes;
        return (int) Math.max(
                1, Math.min(Math.min(splits.size(), roomFor), workspace.budget().threads()));
    }

    /** Opens a piece that no other thread has taken, and counts its rows as progress. Null when none is left. */
    @Nullable
    ArrowReader openNext() throws IOException {
        int next = taken.getAndIncrement();
        if (next >= splits.size()) {
            return null;
        }
        return new ForwardingReader(scan.open(splits.get(next)), workspace.allocator()) {
            private long counted;

            @Override
            public boolean loadNextBatch() throws IOException {
                boolean loaded = super.loadNextBatch();
                long reached = loaded ? bytesRead() : splits.get(next).bytes();
                workspace.progress().read(loaded ? getVectorSchemaRoot().getRowCount() : 0, reached - counted);
                counted = reached;
                return loaded;
            }
        };
    }

    /** The start of a pipeline whose drivers read the share. */
    public Pipeline.Builder pipeline() {
        Schema schema = scan.layout().schema();
        return Pipeline.from(schema, context -> new ShareSource(this, schema, workspace.allocator(), context))
                .drivers(readers());
    }

    /** A task for each reader, which together write the share into this worker's sender and finish it. */
    public List<Task> sendTo(Query query, Exchange exchange) {
        return query.openSinks(exchange, workspace.rank(), readers()).stream()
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
