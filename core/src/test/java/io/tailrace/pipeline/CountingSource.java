package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import io.tailrace.profile.Statistics;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import java.util.concurrent.CompletableFuture;

/** A source of {@link Cluster#KEYS}: each driver counts through a range of its own, and reports what it has made. */
class CountingSource implements SourceOperator {
    static final long ENDLESS = 1L << 50;

    private final DriverContext context;
    private final CompletableFuture<?> gate;
    private final long end;
    private long next;

    CountingSource(DriverContext context, long rows) {
        this(context, rows, CompletableFuture.completedFuture(null));
    }

    /** It yields nothing until the gate opens. */
    CountingSource(DriverContext context, long rows, CompletableFuture<?> gate) {
        this.context = context;
        this.gate = gate;
        next = ((long) context.instance() * context.drivers() + context.driver()) * rows;
        end = next + rows;
    }

    static Pipeline.Builder rows(long rowsPerDriver) {
        return Pipeline.from(Cluster.KEYS, context -> new CountingSource(context, rowsPerDriver));
    }

    @Override
    public Batch poll() {
        if (isFinished() || !gate.isDone()) {
            return null;
        }
        int rows = (int) Math.min(4096, end - next);
        long first = next;
        Batch batch = Columns.batch(Columns.longs(context.allocator(), "k", rows, row -> first + row));
        next += rows;
        context.report(Statistics.scanned(rows, 8L * rows));
        return batch;
    }

    @Override
    public boolean isFinished() {
        return next == end;
    }

    @Override
    public CompletableFuture<?> ready() {
        return gate;
    }
}
