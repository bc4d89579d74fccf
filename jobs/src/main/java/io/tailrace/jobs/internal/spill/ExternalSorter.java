package io.tailrace.jobs.internal.spill;

import io.tailrace.internal.sort.BatchSorter;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A stable sort on one thread with the exchange's own kernels, which keep every Arrow type as it is and need little
 * memory. What does not fit goes to disk as sorted runs.
 */
public final class ExternalSorter implements AutoCloseable {
    private final WorkerContext context;
    private final Schema schema;
    private final List<SortKey> keys;
    private final long runBytes;
    private final long wanted;
    private final Exchange batchLimits;
    private final SpilledRuns runs;
    private BatchSorter sorter;
    private long count;

    /**
     * What a sort may use.
     *
     * @param runBytes the rows that it holds before it spills
     * @param footprint the size of those rows
     * @param concurrentSorts how many share the worker's node when they merge
     */
    public record Budget(long runBytes, ScanFootprint footprint, int concurrentSorts) {}

    /** Borrows the sorted rows until it returns. */
    @FunctionalInterface
    public interface SortedRows {
        void accept(ArrowReader sorted) throws Exception;
    }

    /** Rows after the first {@code wanted} may be left out. In the schema, a dictionary has the type of its values. */
    public ExternalSorter(Worker worker, Schema schema, List<SortKey> keys, Budget budget, long wanted) {
        this.context = worker.context();
        this.schema = schema;
        this.keys = keys;
        this.runBytes = budget.runBytes();
        this.wanted = wanted;
        batchLimits =
                JobExchanges.build(worker.exchanges().allToAll("sort", schema).partitioning(Partitioning.roundRobin()));
        runs = new SpilledRuns(worker, schema, keys, budget);
        sorter = newSorter();
    }

    /** Copies the rows. */
    public void add(VectorSchemaRoot batch, DictionaryProvider dictionaries) {
        sorter.add(batch, dictionaries);
        count += batch.getRowCount();
        context.keepAlive();
        if (sorter.bytes() > runBytes) {
            spill();
        }
    }

    /** Copies all the reader's rows, and leaves it open. */
    public void addAll(ArrowReader rows) throws IOException {
        while (rows.loadNextBatch()) {
            add(rows.getVectorSchemaRoot(), rows);
        }
    }

    /** How many rows were added. */
    public long count() {
        return count;
    }

    /** The consumer may be called on another thread, while this one waits. */
    public void drain(SortedRows consumer) throws Exception {
        if (runs.isEmpty()) {
            try (ArrowReader sorted = readSorted()) {
                consumer.accept(sorted);
            }
        } else {
            spill();
            runs.merge(wanted, consumer);
        }
    }

    private void spill() {
        try (ArrowReader sorted = readSorted()) {
            runs.add(sorted, wanted);
        } catch (IOException e) {
            throw JobErrors.explain(e);
        }
        sorter.close();
        sorter = newSorter();
    }

    private ArrowReader readSorted() {
        return new BatchReader(schema, context.allocator(), () -> {
            context.keepAlive();
            return sorter.next();
        });
    }

    private BatchSorter newSorter() {
        return new BatchSorter(schema, keys, batchLimits.batchRows(), batchLimits.maxRowBytes(), context.allocator());
    }

    @Override
    public void close() {
        sorter.close();
    }
}
