package io.tailrace.jobs.internal.sort;

import static java.util.stream.Collectors.joining;

import io.tailrace.Query;
import io.tailrace.RangeSampler;
import io.tailrace.Source;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.SplitQueue;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.worker.StageTimer;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.jobs.internal.worker.WorkerResources;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Sorts rows that DuckDB reads, whose order of values is the exchange's. */
final class DuckDbSort implements LocalSort {
    private static final String SHARE = "share";

    /** DuckDB keeps the first rows of an order in memory, so more than these go through its full sort. */
    private static final long MAX_TOP_ROWS = 100_000;

    /** With less, a sort that spills can run out of memory while its result is being written. */
    private static final long BYTES_PER_THREAD = 256 << 20;

    private static final int MEASURED_ROWS = 2048;

    private final Worker worker;
    private final WorkerContext context;
    private final TableScan scan;
    private final List<SortKey> keys;
    private final List<Split> share;

    DuckDbSort(Worker worker, TableScan scan, List<SortKey> keys) throws IOException {
        this.worker = worker;
        this.context = worker.context();
        this.scan = scan;
        this.keys = keys;
        share = scan.share(context.rank(), context.workers());
        WorkerResources resources = context.resources();
        context.duckDb().useThreads((int) Math.min(resources.threads(), resources.duckDbBytes() / BYTES_PER_THREAD));
        scan.createView(SHARE, share);
    }

    static boolean fits(WorkerResources resources) {
        return resources.duckDbBytes() >= BYTES_PER_THREAD;
    }

    @Override
    public void sample(RangeSampler sampler) throws IOException {
        String columns =
                keys.stream().map(key -> SqlText.identifier(key.column())).collect(joining(", "));
        try (DuckDbSession session = context.duckDb().session();
                ArrowReader rows = session.query("SELECT " + columns + " FROM " + SHARE, scan.batchRows(share))) {
            while (rows.loadNextBatch()) {
                sampler.add(rows.getVectorSchemaRoot(), rows);
            }
        }
    }

    @Override
    public void sortShare(long wanted, Outlet outlet) throws Exception {
        long rows = share.stream().mapToLong(Split::rows).sum();
        long bytes = share.stream().mapToLong(Split::bytes).sum();
        context.progress().expect(bytes);
        try (DuckDbSession session = context.duckDb().session();
                ArrowReader sorted = session.query(
                        "FROM " + SHARE + orderBy() + (wanted <= MAX_TOP_ROWS ? " LIMIT " + wanted : ""),
                        scan.batchRows(share))) {
            context.progress().read(rows, bytes);
            outlet.accept(sorted, () -> rows);
        }
    }

    /** Has DuckDB sort the share straight into the result's only file, so that no row becomes Arrow and back. */
    void sortInto(PartFileWriter parts) throws IOException {
        RowSchema rowSchema = scan.rowSchema();
        String columns = rowSchema.sqlNames().stream()
                .limit(rowSchema.names().size())
                .map(SqlText::identifier)
                .collect(joining(", "));
        long rows = share.stream().mapToLong(Split::rows).sum();
        long bytes = share.stream().mapToLong(Split::bytes).sum();
        context.progress().expect(bytes);
        context.duckDb().keepOrder();
        try (DuckDbSession session = context.duckDb().session()) {
            try (ArrowReader first = session.query("FROM " + SHARE + " LIMIT " + MEASURED_ROWS)) {
                if (first.loadNextBatch()) {
                    parts.rowGroups().expectRowsLike(first.getVectorSchemaRoot());
                }
            }
            String select = "SELECT " + columns + " FROM " + SHARE + orderBy();
            if (parts.write(0, session, select) != rows) {
                throw SortedFileSplitter.changed();
            }
        }
        context.progress().read(rows, bytes);
    }

    @Override
    public void sortRange(Exchange ranges, Outlet outlet) {
        Query query = worker.query();
        Source range = query.openReceiver(ranges, context.rank()).source(0);
        StageTimer read = new StageTimer("read");
        StageTimer write = new StageTimer("sort and write");
        List<Task> tasks = new ArrayList<>(List.of(write.driver(() -> sort(range.asReader(), outlet))));
        new SplitQueue(scan, context, context.workers())
                .sendTo(query, ranges)
                .forEach(task -> tasks.add(read.driver(task)));
        worker.tasks().runAll(tasks);
        read.reportWriting(query, ranges.name());
        write.reportReading(query, ranges.name());
    }

    private void sort(ArrowReader rows, Outlet outlet) throws Exception {
        AtomicLong count = new AtomicLong();
        ArrowReader counted = ForwardingReader.counting(rows, context.allocator(), count::addAndGet);
        try (DuckDbSession session = context.duckDb().session();
                ArrowReader sorted = session.query(
                        "FROM (" + session.register(counted, scan.rowSchema()) + ")" + orderBy(),
                        scan.batchRows(scan.splits()))) {
            outlet.accept(sorted, count::get);
        }
    }

    private String orderBy() {
        return keys.stream()
                .map(key -> SqlText.identifier(key.column())
                        + (key.descending() ? " DESC" : " ASC")
                        + (key.nullsFirst() ? " NULLS FIRST" : " NULLS LAST"))
                .collect(joining(", ", " ORDER BY ", ""));
    }
}
