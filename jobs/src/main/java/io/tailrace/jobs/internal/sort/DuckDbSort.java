package io.tailrace.jobs.internal.sort;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.OrderByClause;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.jobs.internal.worker.WorkerResources;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Sorts in DuckDB, which orders values as the exchange does. */
final class DuckDbSort implements LocalSort {
    private static final String SHARE = "share";

    /** DuckDB's top-N cannot spill, so a larger limit goes through its full sort. */
    private static final long MAX_TOP_ROWS = 100_000;

    /** With less, a sort that spills can run out of memory while its result is being written. */
    private static final long BYTES_PER_THREAD = 256 << 20;

    /** Each thread merges 60 vectors at a time, which it cannot spill, while the writer holds more. */
    private static final long VECTORS_PER_THREAD = 192;

    private final WorkerContext context;
    private final TableScan scan;
    private final List<SortKey> keys;
    private final ScanFootprint footprint;
    private final List<Split> share;
    private final long shareBytes;

    DuckDbSort(WorkerContext context, TableScan scan, List<SortKey> keys) {
        this.context = context;
        this.scan = scan;
        this.keys = keys;
        footprint = scan.footprint();
        share = scan.share(context.rank(), context.workers());
        shareBytes = share.stream().mapToLong(Split::bytes).sum();
    }

    /** Makes this worker's share a view, and returns its number of rows. */
    private long openShare() throws IOException {
        scan.createView(SHARE, share);
        return scan.countRows(share);
    }

    /** How many threads DuckDB can sort these rows on, which is 0 if the memory is too small for one. */
    static int threadsFor(WorkerResources resources, ScanFootprint footprint) {
        long bytesPerThread =
                Math.max(BYTES_PER_THREAD, VECTORS_PER_THREAD * footprint.fullVectorBytes() + footprint.readerBytes());
        return (int) Math.min(resources.threads(), resources.duckDbBytes() / bytesPerThread);
    }

    @Override
    public void sortShare(long wanted, SortedRowConsumer consumer) throws Exception {
        long memory = context.resources().duckDbBytes() / context.resources().threads();
        long maxTopRows = Math.min(MAX_TOP_ROWS, memory / 4 / footprint.rowBytes());
        long shareRows = openShare();
        context.progress().expect(shareBytes);
        try (DuckDbSession session = context.duckDb().session();
                ArrowReader sorted = session.query(
                        "FROM " + SHARE + orderBy() + (wanted <= maxTopRows ? " LIMIT " + wanted : ""),
                        footprint.batchRows())) {
            context.progress().read(shareRows, shareBytes);
            consumer.accept(sorted, () -> shareRows);
        }
    }

    /** Has DuckDB sort the share straight into the result's only file, so that no row becomes Arrow and back. */
    void sortInto(PartFileWriter parts) throws IOException {
        RowSchema rowSchema = scan.rowSchema();
        String columns = rowSchema.sqlNames().stream()
                .limit(rowSchema.names().size())
                .map(SqlText::identifier)
                .collect(joining(", "));
        long shareRows = openShare();
        context.progress().expect(shareBytes);
        context.duckDb().keepOrder();
        try (DuckDbSession session = context.duckDb().session()) {
            String select = "SELECT " + columns + " FROM " + SHARE + orderBy();
            if (parts.write(0, session, select) != shareRows) {
                throw SortedFileSplitter.inputChanged();
            }
        }
        context.progress().read(shareRows, shareBytes);
    }

    @Override
    public void sortRange(RangeShuffle shuffle, SortedRowConsumer consumer) {
        shuffle.run("sort and write", rows -> sort(rows, consumer));
    }

    private void sort(ArrowReader rows, SortedRowConsumer consumer) throws Exception {
        AtomicLong count = new AtomicLong();
        ArrowReader counted = ForwardingReader.counting(rows, context.allocator(), count::addAndGet);
        try (DuckDbSession session = context.duckDb().session();
                ArrowReader sorted = session.query(
                        "FROM (" + session.register(counted, scan.rowSchema()) + ")" + orderBy(),
                        footprint.batchRows())) {
            consumer.accept(sorted, count::get);
        }
    }

    private String orderBy() {
        return OrderByClause.of(keys, SqlText::identifier);
    }
}
