package io.tailrace.jobs.internal.sort;

import io.tailrace.RangeSampler;
import io.tailrace.internal.column.Sorter;
import io.tailrace.jobs.internal.BatchReader;
import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.input.Scan;
import io.tailrace.jobs.internal.input.Share;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;

/**
 * Sorts Arrow rows with the exchange's own kernels, which keep every type as it is. What does not fit in memory goes to
 * disk as sorted runs.
 */
final class ArrowSort implements LocalSort {
    private final Worker worker;
    private final Workspace workspace;
    private final Scan scan;
    private final Exchange exchange;
    private final List<SortKey> keys;

    /** @param exchange any that has the rows' schema */
    ArrowSort(Worker worker, Scan scan, Exchange exchange, List<SortKey> keys) {
        this.worker = worker;
        this.workspace = worker.workspace();
        this.scan = scan;
        this.exchange = exchange;
        this.keys = keys;
    }

    @Override
    public void sample(RangeSampler sampler) throws IOException {
        for (Split split : scan.share(workspace.rank(), workspace.workers())) {
            try (ArrowReader rows = scan.open(split)) {
                while (rows.loadNextBatch()) {
                    sampler.add(rows.getVectorSchemaRoot(), rows);
                    worker.query().reportProgress();
                }
            }
        }
    }

    @Override
    public void sortShare(long wanted, Outlet outlet) throws Exception {
        Share share = new Share(scan, workspace);
        try (Sorting sorting = new Sorting()) {
            for (ArrowReader next = share.openNext(); next != null; next = share.openNext()) {
                sorting.addAll(next);
            }
            sorting.drain(outlet);
        }
    }

    @Override
    public void sort(ArrowReader rows, Outlet outlet) throws Exception {
        try (Sorting sorting = new Sorting()) {
            sorting.addAll(rows);
            sorting.drain(outlet);
        }
    }

    private final class Sorting implements AutoCloseable {
        private final Runs runs = new Runs(worker, scan.layout().schema(), keys);
        private Sorter sorter = newSorter();
        private long count;

        /** Closes the reader. */
        void addAll(ArrowReader rows) throws IOException {
            try (rows) {
                while (rows.loadNextBatch()) {
                    add(rows.getVectorSchemaRoot(), rows);
                }
            }
        }

        private void add(VectorSchemaRoot rows, DictionaryProvider dictionaries) throws IOException {
            sorter.add(rows, dictionaries);
            count += rows.getRowCount();
            worker.query().reportProgress();
            // DuckDB's part of the budget is free for this, but for what it needs to write Parquet.
            if (sorter.bytes() > workspace.budget().duckDbBytes() / 2) {
                spill();
            }
        }

        void drain(Outlet outlet) throws Exception {
            if (runs.isEmpty()) {
                try (ArrowReader sorted = sorted()) {
                    outlet.accept(sorted, () -> count);
                }
            } else {
                spill();
                runs.merge(sorted -> outlet.accept(sorted, () -> count));
            }
        }

        private void spill() throws IOException {
            try (ArrowReader sorted = sorted()) {
                runs.add(sorted);
            }
            sorter.close();
            sorter = newSorter();
        }

        private ArrowReader sorted() {
            return new BatchReader(scan.layout().schema(), workspace.allocator(), () -> {
                workspace.duckDb().checkNotCancelled();
                worker.query().reportProgress();
                return sorter.next();
            });
        }

        private Sorter newSorter() {
            return new Sorter(exchange, keys, workspace.allocator());
        }

        @Override
        public void close() {
            sorter.close();
        }
    }
}
