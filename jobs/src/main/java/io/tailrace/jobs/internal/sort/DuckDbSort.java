package io.tailrace.jobs.internal.sort;

import static java.util.stream.Collectors.joining;

import io.tailrace.Query;
import io.tailrace.RangeSampler;
import io.tailrace.Source;
import io.tailrace.jobs.internal.Budget;
import io.tailrace.jobs.internal.ForwardingReader;
import io.tailrace.jobs.internal.Layout;
import io.tailrace.jobs.internal.StageTimes;
import io.tailrace.jobs.internal.Task;
import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.duckdb.Session;
import io.tailrace.jobs.internal.duckdb.Sql;
import io.tailrace.jobs.internal.input.Scan;
import io.tailrace.jobs.internal.input.Share;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.output.PartFiles;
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
    private static final long MOST_TOP_ROWS = 100_000;

    /** With less, a sort that spills can run out of memory while its result is being written. */
    private static final long BYTES_PER_THREAD = 256 << 20;

    private static final int MEASURED_ROWS = 2048;

    private final Worker worker;
    private final Workspace workspace;
    private final Scan scan;
    private final List<SortKey> keys;
    private final List<Split> share;

    DuckDbSort(Worker worker, Scan scan, List<SortKey> keys) throws IOException {
        this.worker = worker;
        this.workspace = worker.workspace();
        this.scan = scan;
        this.keys = keys;
        share = scan.share(workspace.rank(), workspace.workers());
        Budget budget = workspace.budget();
        workspace.duckDb().useThreads((int) Math.min(budget.threads(), budget.duckDbBytes() / BYTES_PER_THREAD));
        scan.createView(SHARE, share);
    }

    static boolean fits(Budget budget) {
        return budget.duckDbBytes() >= BYTES_PER_THREAD;
    }

    @Override
    public void sample(RangeSampler sampler) throws IOException {
        String columns = keys.stream().map(key -> Sql.identifier(key.column())).collect(joining(", "));
        try (Session session = workspace.duckDb().session();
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
        workspace.progress().expect(bytes);
        try (Session session = workspace.duckDb().session();
                ArrowReader sorted = session.query(
                        "FROM " + SHARE + orderBy() + (wanted <= MOST_TOP_ROWS ? " LIMIT " + wanted : ""),
                        scan.batchRows(share))) {
            workspace.progress().read(rows, bytes);
            outlet.accept(sorted, () -> rows);
        }
    }

    /** Has DuckDB sort the share straight into the result's only file, so that no row becomes Arrow and back. */
    void sortInto(PartFiles parts) throws IOException {
        Layout layout = scan.layout();
        String columns = layout.sqlNames().stream()
                .limit(layout.names().size())
                .map(Sql::identifier)
                .collect(joining(", "));
        long rows = share.stream().mapToLong(Split::rows).sum();
        long bytes = share.stream().mapToLong(Split::bytes).sum();
        workspace.progress().expect(bytes);
        workspace.duckDb().keepOrder();
        try (Session session = workspace.duckDb().session()) {
            try (ArrowReader first = session.query("FROM " + SHARE + " LIMIT " + MEASURED_ROWS)) {
                if (first.loadNextBatch()) {
                    parts.expectRowsLike(first.getVectorSchemaRoot());
                }
            }
            String select = "SELECT " + columns + " FROM " + SHARE + orderBy();
            if (parts.write(0, session, select) != rows) {
                throw FileCutter.changed();
            }
        }
        workspace.progress().read(rows, bytes);
    }

    @Override
    public void sortRange(Exchange ranges, Outlet outlet) {
        Query query = worker.query();
        Source range = query.openReceiver(ranges, workspace.rank()).source(0);
        StageTimes read = new StageTimes("read");
        StageTimes write = new StageTimes("sort and write");
        List<Task> tasks = new ArrayList<>(List.of(write.driver(() -> sort(range.asReader(), outlet))));
        new Share(scan, workspace, workspace.workers())
                .sendTo(query, ranges)
                .forEach(task -> tasks.add(read.driver(task)));
        worker.parallel(tasks);
        read.reportWriting(query, ranges.name());
        write.reportReading(query, ranges.name());
    }

    private void sort(ArrowReader rows, Outlet outlet) throws Exception {
        AtomicLong count = new AtomicLong();
        ArrowReader counted = ForwardingReader.counting(rows, workspace.allocator(), count::addAndGet);
        try (Session session = workspace.duckDb().session();
                ArrowReader sorted = session.query(
                        "FROM (" + session.register(counted, scan.layout()) + ")" + orderBy(),
                        scan.batchRows(scan.splits()))) {
            outlet.accept(sorted, count::get);
        }
    }

    private String orderBy() {
        return keys.stream()
                .map(key -> Sql.identifier(key.column())
                        + (key.descending() ? " DESC" : " ASC")
                        + (key.nullsFirst() ? " NULLS FIRST" : " NULLS LAST"))
                .collect(joining(", ", " ORDER BY ", ""));
    }
}
