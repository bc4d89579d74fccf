package io.tailrace.jobs.internal.sort;

import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.input.SplitQueue;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.spill.ExternalSorter;
import io.tailrace.jobs.internal.worker.StageTimer;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.spec.SortKey;
import java.util.List;

/** Sorts with an {@link ExternalSorter}, which keeps every Arrow type as it is and needs little memory. */
final class ArrowSort implements LocalSort {
    private final Worker worker;
    private final TableScan scan;
    private final List<SortKey> keys;
    private final ExternalSorter.Budget budget;

    /** @param concurrent how many such sorts share the worker */
    ArrowSort(Worker worker, TableScan scan, List<SortKey> keys, int concurrent) {
        this.worker = worker;
        this.scan = scan;
        this.keys = keys;
        // The sort shares DuckDB's part of the budget, first with the scan and then with the writer.
        long memory = worker.context().resources().duckDbBytes() / concurrent;
        ScanFootprint footprint = scan.footprint();
        long others = Math.max(footprint.readerBytes(), footprint.writerBytes());
        budget = new ExternalSorter.Budget(
                Math.max(memory / 8, Math.min(memory / 2, memory - others)), footprint, concurrent);
    }

    @Override
    public void sortShare(long wanted, SortedRowConsumer consumer) throws Exception {
        try (ExternalSorter sorter = newSorter(wanted)) {
            StageTimer read = new StageTimer("read");
            read.driver(() -> new SplitQueue(scan, worker.context()).read(sorter::add))
                    .run();
            read.reportAlone(worker.query());
            sorter.drain(sorted -> consumer.accept(sorted, sorter::count));
        }
    }

    @Override
    public void sortRange(RangeShuffle shuffle, SortedRowConsumer consumer) throws Exception {
        try (ExternalSorter sorter = newSorter(Long.MAX_VALUE)) {
            shuffle.run("collect", sorter::addAll);
            sorter.drain(sorted -> consumer.accept(sorted, sorter::count));
        }
    }

    ExternalSorter newSorter(long wanted) {
        return new ExternalSorter(worker, scan.rowSchema().schema(), keys, budget, wanted);
    }
}
