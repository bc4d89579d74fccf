package io.tailrace.jobs.internal.sort;

import io.tailrace.internal.sort.BatchSorter;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.input.SplitQueue;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.worker.StageTimer;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;

/**
 * Sorts on one thread with the exchange's own kernels, which keep every Arrow type as it is and need little memory.
 * What does not fit goes to disk as sorted runs.
 */
final class ArrowSort implements LocalSort {
    private final Worker worker;
    private final WorkerContext context;
    private final TableScan scan;
    private final Exchange exchange;
    private final List<SortKey> keys;
    private final long runBytes;

    /** @param exchange gives the rows in a batch and the largest row */
    ArrowSort(Worker worker, TableScan scan, Exchange exchange, List<SortKey> keys) {
        this.worker = worker;
        this.context = worker.context();
        this.scan = scan;
        this.exchange = exchange;
        this.keys = keys;
        // The sort shares DuckDB's part of the budget, first with the scan and then with the writer.
        long memory = context.resources().duckDbBytes();
        ScanFootprint footprint = scan.footprint();
        long others = Math.max(footprint.readerBytes(), footprint.writerBytes());
        runBytes = Math.max(memory / 8, Math.min(memory / 2, memory - others));
    }

    @Override
    public void sortShare(long wanted, SortedRowConsumer consumer) throws Exception {
        try (ExternalSorter external = new ExternalSorter(wanted)) {
            StageTimer read = new StageTimer("read");
            read.driver(() -> new SplitQueue(scan, context).read(external::add)).run();
            read.reportAlone(worker.query());
            external.drain(consumer);
        }
    }

    @Override
    public void sortRange(RangeShuffle shuffle, SortedRowConsumer consumer) throws Exception {
        try (ExternalSorter external = new ExternalSorter(Long.MAX_VALUE)) {
            shuffle.run("collect", rows -> {
                while (rows.loadNextBatch()) {
                    external.add(rows.getVectorSchemaRoot(), rows);
                }
            });
            external.drain(consumer);
        }
    }

    private final class ExternalSorter implements AutoCloseable {
        private final SpilledRuns runs = new SpilledRuns(worker, scan, keys);
        private final long wanted;
        private BatchSorter sorter = newSorter();
        private long count;

        ExternalSorter(long wanted) {
            this.wanted = wanted;
        }

        void add(VectorSchemaRoot batch, DictionaryProvider dictionaries) {
            sorter.add(batch, dictionaries);
            count += batch.getRowCount();
            context.keepAlive();
            if (sorter.bytes() > runBytes) {
                spill();
            }
        }

        void drain(SortedRowConsumer consumer) throws Exception {
            if (runs.isEmpty()) {
                try (ArrowReader sorted = readSorted()) {
                    consumer.accept(sorted, () -> count);
                }
            } else {
                spill();
                runs.merge(wanted, sorted -> consumer.accept(sorted, () -> count));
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
            return new BatchReader(scan.rowSchema().schema(), context.allocator(), () -> {
                context.keepAlive();
                return sorter.next();
            });
        }

        private BatchSorter newSorter() {
            return new BatchSorter(
                    scan.rowSchema().schema(), keys, exchange.batchRows(), exchange.maxRowBytes(), context.allocator());
        }

        @Override
        public void close() {
            sorter.close();
        }
    }
}
