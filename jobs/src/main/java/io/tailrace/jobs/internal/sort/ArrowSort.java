package io.tailrace.jobs.internal.sort;

import io.tailrace.RangeSampler;
import io.tailrace.data.Batch;
import io.tailrace.internal.column.Sorter;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.SplitQueue;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.pipeline.Pipeline;
import io.tailrace.pipeline.Plan;
import io.tailrace.pipeline.SinkOperator;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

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

    /** @param exchange any that has the rows' schema */
    ArrowSort(Worker worker, TableScan scan, Exchange exchange, List<SortKey> keys) {
        this.worker = worker;
        this.context = worker.context();
        this.scan = scan;
        this.exchange = exchange;
        this.keys = keys;
    }

    @Override
    public void sample(RangeSampler sampler) throws IOException {
        for (Split split : scan.share(context.rank(), context.workers())) {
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
        try (Sorting sorting = new Sorting()) {
            Pipeline read = new SplitQueue(scan, context, 1)
                    .pipeline()
                    .drivers(1)
                    .to(driverContext -> SinkOperator.of(sorting::add));
            worker.tasks()
                    .execute(Plan.builder()
                            .fragment("read", worker.query().members(), read)
                            .build());
            sorting.drain(outlet);
        }
    }

    @Override
    public void sortRange(Exchange ranges, Outlet outlet) throws Exception {
        Schema schema = scan.rowSchema().schema();
        List<Address> members = worker.query().members();
        try (Sorting sorting = new Sorting()) {
            worker.tasks()
                    .execute(Plan.builder()
                            .exchange(
                                    ranges.name(),
                                    schema,
                                    settings -> worker.exchanges()
                                            .configure(settings)
                                            .partitioning(ranges.partitioning())
                                            .sinkBufferBytes(ranges.sinkBufferBytes())
                                            .receiverBufferBytes(ranges.receiverBufferBytes()))
                            .fragment(
                                    "read",
                                    members,
                                    new SplitQueue(scan, context, members.size())
                                            .pipeline()
                                            .toExchange(ranges.name()))
                            .fragment(
                                    "collect",
                                    members,
                                    Pipeline.fromExchange(ranges.name(), schema)
                                            .to(driverContext -> SinkOperator.of(sorting::add)))
                            .build());
            sorting.drain(outlet);
        }
    }

    private final class Sorting implements AutoCloseable {
        private final SpilledRuns runs =
                new SpilledRuns(worker, scan.rowSchema().schema(), keys);
        private Sorter sorter = newSorter();
        private long count;

        void add(Batch rows) {
            sorter.add(rows.root(), rows.dictionaries());
            count += rows.rowCount();
            worker.query().reportProgress();
            // DuckDB's part of the budget is free for this, but for what it needs to write Parquet.
            if (sorter.bytes() > context.resources().duckDbBytes() / 2) {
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

        private void spill() {
            try (ArrowReader sorted = sorted()) {
                runs.add(sorted);
            } catch (IOException e) {
                throw JobErrors.explain(e);
            }
            sorter.close();
            sorter = newSorter();
        }

        private ArrowReader sorted() {
            return new BatchReader(scan.rowSchema().schema(), context.allocator(), () -> {
                context.duckDb().checkNotCancelled();
                worker.query().reportProgress();
                return sorter.next();
            });
        }

        private Sorter newSorter() {
            return new Sorter(exchange, keys, context.allocator());
        }

        @Override
        public void close() {
            sorter.close();
        }
    }
}
