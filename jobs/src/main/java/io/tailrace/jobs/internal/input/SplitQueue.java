package io.tailrace.jobs.internal.input;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Query;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.jobs.internal.worker.WorkerResources;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Exchange;
import java.io.IOException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;

/** The splits of a table that one worker reads, which its threads take one after another. Thread-safe. */
public final class SplitQueue {
    /** With less memory than this for each lane, a reader's batches are so small that one more reader does harm. */
    private static final long BYTES_PER_LANE = 512 << 10;

    private static final int MIN_PREFETCHED = 4;

    private final TableScan scan;
    private final WorkerContext context;
    private final Queue<Split> splits;

    /** Borrows a batch until it returns. */
    @FunctionalInterface
    public interface BatchConsumer {
        void accept(VectorSchemaRoot batch, DictionaryProvider dictionaries) throws InterruptedException;
    }

    /** The worker's share. */
    public SplitQueue(TableScan scan, WorkerContext context) {
        this(scan, scan.share(context.rank(), context.workers()), context);
        context.progress().expect(splits.stream().mapToLong(Split::bytes).sum());
    }

    /** These splits, which the caller has added to the progress that is expected. */
    public SplitQueue(TableScan scan, List<Split> chosen, WorkerContext context) {
        this.scan = scan;
        this.context = context;
        this.splits = chosen.stream()
                .flatMap(split -> split.fittedTo(context.resources().duckDbBytes()).stream())
                .collect(Collectors.toCollection(ConcurrentLinkedQueue::new));
    }

    /**
     * A task for each reader. Together they write the splits to this worker's sender, and finish it. A task that fails
     * leaves its sink open, so that the query fails with the real cause and not with the sink's closing.
     *
     * @param lanes how many lanes get rows. Every reader buffers rows for each.
     */
    public List<Task> sendTo(Query query, Exchange exchange, int lanes) {
        WorkerResources resources = context.resources();
        ScanFootprint footprint = scan.footprint();
        long laneBytes = Math.max(BYTES_PER_LANE, footprint.columns() * 1024L);
        long maxReaders =
                Math.min(resources.exchangeBytes() / laneBytes / lanes, footprint.maxReaders(resources.duckDbBytes()));
        int readers = (int) Math.max(1, Math.min(maxReaders, Math.min(splits.size(), resources.threads())));
        return query.openSinks(exchange, context.rank(), readers).stream()
                .<Task>map(sink -> () -> {
                    sink.report(read(sink::write));
                    sink.finish();
                })
                .toList();
    }

    /** Reads splits until none is left, and reports them as progress. Returns how much this call read. */
    @CanIgnoreReturnValue
    public Statistics read(BatchConsumer consumer) throws IOException, InterruptedException {
        long rows = 0;
        long bytes = 0;
        for (Split split = splits.poll(); split != null; split = splits.poll()) {
            splits.stream()
                    .limit(Math.max(MIN_PREFETCHED, context.resources().threads()))
                    .forEach(scan::prefetch);
            long reported = 0;
            try (ArrowReader reader = scan.open(split)) {
                while (reader.loadNextBatch()) {
                    VectorSchemaRoot batch = reader.getVectorSchemaRoot();
                    rows += batch.getRowCount();
                    context.progress().read(batch.getRowCount(), reader.bytesRead() - reported);
                    reported = reader.bytesRead();
                    consumer.accept(batch, reader);
                }
                bytes += reader.bytesRead();
            }
            context.progress().read(0, split.bytes() - reported);
        }
        return new Statistics(rows, bytes, 0, 0, 0);
    }
}
