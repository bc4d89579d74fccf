package io.tailrace.jobs.internal.sort;

import static java.util.stream.Collectors.joining;

import io.tailrace.Query;
import io.tailrace.RangeSampler;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.internal.checkpoint.ResultPieces;
import io.tailrace.jobs.internal.checkpoint.TaskProgram;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.input.Selection;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.SplitQueue;
import io.tailrace.jobs.internal.input.TableKeys;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.input.format.InputFormats;
import io.tailrace.jobs.internal.launch.WorkerProgram;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.output.partition.ValueRangeSampler;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.StageTimer;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.spec.SplitPoints;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Sorts a table with one of three plans.
 *
 * <pre>
 *   range   read -> range exchange -> each worker sorts its range -> splits it into its files
 *   merge   each worker sorts its share -> merging exchange -> worker 0 writes all the files
 *   direct  the only worker's DuckDB sorts every row into the only file
 * </pre>
 *
 * The merge is used where one worker must see the whole order: for one file, a limit or an offset, or one worker. A sort
 * into folders that is free to choose its files sorts by the folders' values first. Any other leaves them to the writer.
 */
public final class SortProgram implements WorkerProgram, TaskProgram {
    private static final long MAX_BUFFER_BYTES = 32 << 20;

    private final Request job;
    private final WorkerContext context;
    private final InputTable table;
    private final TableKeys keys;
    private final OutputFolder destination;
    private final boolean keepsAll;
    private final boolean sortsByFolder;
    private final int partitions;

    /** What the user asked for. */
    public record Request(
            List<String> inputs,
            Selection selection,
            List<SortKey> keys,
            OptionalInt partitions,
            long offset,
            OptionalLong limit,
            Output output) {}

    public SortProgram(Request job, WorkerContext context) {
        this.job = job;
        this.context = context;
        table = InputFormats.open(job.inputs(), job.selection(), context);
        List<String> folderColumns = job.output().partitionBy();
        keys = TableKeys.find(
                table,
                Stream.concat(job.keys().stream().map(SortKey::column), folderColumns.stream())
                        .toList(),
                context);
        destination = OutputFolder.check(job.output(), List.of(table));
        keepsAll = job.limit().isEmpty() && job.offset() == 0;
        sortsByFolder = keepsAll && job.partitions().isEmpty() && !folderColumns.isEmpty();
        partitions = job.partitions()
                .orElse(
                        sortsByFolder
                                        || (keepsAll
                                                && job.output().maxFileBytes().isPresent())
                                ? context.workers()
                                : 1);
        destination.checkTakes(partitions);
    }

    @Override
    public Map<String, String> identity() {
        return keys.identity(
                "sort by " + job.keys() + " into " + partitions + (sortsByFolder ? " by folder" : "")
                        + (job.offset() > 0 ? ", offset " + job.offset() : "")
                        + (job.limit().isPresent() ? ", limit " + job.limit().getAsLong() : ""),
                destination.identity(context));
    }

    @Override
    public void run(Worker worker, OutputCommitter output) throws Exception {
        TableScan scan = keys.scan(worker, destination.format());
        List<SortKey> order = order(keys.fields(scan));

        long bufferBytes = bufferBytes(worker);
        Exchange.Builder merging = exchange(worker, scan, bufferBytes)
                .partitioning(Partitioning.gather())
                .receivers(worker.query().members().subList(0, 1))
                .mergeBy(order)
                .offset(job.offset());
        job.limit().ifPresent(merging::limit);
        Exchange merge = JobExchanges.build(merging);
        PartFileWriter parts = output.begin(destination, table.forOutput(scan), scan::keyField, partitions);
        SortedFileSplitter.PartitionWriter writer = sortsByFolder ? parts::writeGrouped : parts::write;
        ScanFootprint footprint = scan.footprint();
        int threads = DuckDbSort.threadsFor(context.resources(), footprint);
        context.duckDb().useThreads(Math.max(1, threads));
        parts.rowGroups().fit(context.resources().duckDbBytes() / 2 / Math.max(1, threads), footprint.columns());
        LocalSort sort = table.format().isArrow() || threads == 0
                ? new ArrowSort(worker, scan, order, 1)
                : new DuckDbSort(context, scan, order);
        if (keepsAll
                && destination.isPlain()
                && partitions == 1
                && context.workers() == 1
                && sort instanceof DuckDbSort duckDb) {
            direct(worker, duckDb, parts);
        } else if (!keepsAll || partitions == 1 || context.workers() == 1) {
            merge(worker, merge, scan.rowSchema().schema(), sort, writer);
        } else {
            Partitioning ranges = ranges(worker, scan, order);
            range(
                    worker,
                    scan,
                    exchange(worker, scan, bufferBytes).partitioning(ranges).build(),
                    sort,
                    writer);
        }
    }

    @Override
    public Optional<OutputFolder> destination() {
        return Optional.of(destination);
    }

    @Override
    public Plan plan(Worker worker) throws Exception {
        TableScan scan = keys.stream(worker, destination.format());
        TaskSizes.expectSplits(table, scan, context);
        List<SortKey> order = order(keys.fields(scan));
        // This refuses a column that cannot be a key.
        var unused = JobExchanges.build(worker.exchanges()
                .allToAll("sort", scan.rowSchema().schema())
                .partitioning(Partitioning.gather())
                .mergeBy(order));
        ResultPieces pieces =
                new ResultPieces(worker, destination, table.forOutput(scan).withCategoriesReadOnce(), scan, partitions);
        return new SortTasks(worker, job, scan, order, pieces, table.format().isArrow(), sortsByFolder);
    }

    /** Every worker must give a receiver the same buffer, so the one with the least memory decides. */
    private long bufferBytes(Worker worker) throws Exception {
        long memory = Collections.min(
                worker.collectives().allGather("memory", Long.class, context.resources()::exchangeBytes));
        return Math.min(MAX_BUFFER_BYTES, memory / 4);
    }

    private static Exchange.Builder exchange(Worker worker, TableScan scan, long bufferBytes) {
        return worker.exchanges()
                .allToAll("sort", scan.rowSchema().schema())
                .sinkBufferBytes(bufferBytes)
                .receiverBufferBytes(bufferBytes);
    }

    /** The keys by their fields' names. A repeated column is dropped, since it cannot change the order. */
    private List<SortKey> order(List<String> fields) {
        Map<String, SortKey> order = new LinkedHashMap<>();
        if (sortsByFolder) {
            folderFields(fields).forEach(field -> order.put(field, SortKey.ascending(field)));
        }
        for (int i = 0; i < job.keys().size(); i++) {
            SortKey key = job.keys().get(i);
            order.putIfAbsent(fields.get(i), new SortKey(fields.get(i), key.descending(), key.nullsFirst()));
        }
        return List.copyOf(order.values());
    }

    private List<String> folderFields(List<String> keyFields) {
        return keyFields.subList(job.keys().size(), keyFields.size());
    }

    private void direct(Worker worker, DuckDbSort sort, PartFileWriter parts) throws Exception {
        context.progress().enter("sorting");
        StageTimer timer = new StageTimer("sort and write");
        timer.driver(() -> sort.sortInto(parts)).run();
        timer.reportAlone(worker.query());
    }

    private void merge(
            Worker worker, Exchange exchange, Schema schema, LocalSort sort, SortedFileSplitter.PartitionWriter parts)
            throws Exception {
        context.progress().enter("sorting");
        long startNanos = System.nanoTime();
        StageTimer sorting = new StageTimer("read and sort");
        StageTimer writing = new StageTimer("merge and write");
        long limit = job.limit().orElse(Long.MAX_VALUE);
        sort.sortShare(Math.min(limit, Long.MAX_VALUE - job.offset()) + job.offset(), (sorted, count) -> {
            long total = worker.collectives().allGather("sorted", Long.class, count::getAsLong).stream()
                    .mapToLong(Long::longValue)
                    .sum();
            long kept = Math.min(limit, Math.max(0, total - job.offset()));
            context.progress().enter("merging");
            List<Task> tasks = new ArrayList<>();
            if (context.rank() == 0) {
                Source merged = worker.query().openReceiver(exchange, 0).source(0);
                tasks.add(writing.driver(() -> {
                    try (ArrowReader rows = merged.asReader()) {
                        new SortedFileSplitter(rows, schema, context).write(parts, 0, partitions, () -> kept);
                    }
                }));
            }
            Sink sink = worker.query().openSink(exchange, context.rank());
            tasks.add(() -> {
                JobExchanges.send(sorted, sink);
                sorting.endDriver(startNanos);
            });
            worker.tasks().runAll(tasks);
        });
        sorting.reportWriting(worker.query(), exchange.name());
        writing.reportReading(worker.query(), exchange.name());
    }

    private Partitioning ranges(Worker worker, TableScan scan, List<SortKey> order) throws Exception {
        context.progress().enter("sampling the keys");
        RangeSampler sampler = RangeSampler.of(scan.rowSchema().schema(), order, context.workers());
        ValueRangeSampler folders = sortsByFolder
                ? new ValueRangeSampler(worker, scan.rowSchema().schema(), folderFields(keys.fields(scan)))
                : null;
        List<Split> share = scan.share(context.rank(), context.workers());
        if (scan.selectCopiesRows()) {
            for (Split split : share) {
                sample(scan.open(split), sampler, folders);
            }
        } else {
            String columns =
                    order.stream().map(key -> SqlText.identifier(key.column())).collect(joining(", "));
            try (DuckDbSession session = context.duckDb().session()) {
                String select = "SELECT " + columns + " FROM (" + scan.select("keys", share) + ")";
                sample(session.query(select, scan.footprint().batchRows()), sampler, folders);
            }
        }
        int[] files = IntStream.range(0, context.workers())
                .map(rank -> firstFile(rank + 1) - firstFile(rank))
                .toArray();
        SplitPoints points = sampler.gather(worker.query(), "keys", RangeSampler.FrequentKeys.SPREAD, files);
        return folders == null ? Partitioning.range(points) : folders.gather(points);
    }

    /** Closes the reader. */
    private void sample(ArrowReader rows, RangeSampler sampler, @Nullable ValueRangeSampler folders)
            throws IOException {
        try (rows) {
            while (rows.loadNextBatch()) {
                sampler.add(rows.getVectorSchemaRoot(), rows);
                if (folders != null) {
                    folders.add(rows.getVectorSchemaRoot(), rows);
                }
                context.keepAlive();
            }
        }
    }

    private void range(
            Worker worker, TableScan scan, Exchange exchange, LocalSort sort, SortedFileSplitter.PartitionWriter parts)
            throws Exception {
        context.progress().enter("sorting");
        int first = firstFile(context.rank());
        int files = firstFile(context.rank() + 1) - first;
        sort.sortRange(
                (stage, consumer) -> shuffle(worker, scan, exchange, new StageTimer(stage), consumer),
                (sorted, count) -> new SortedFileSplitter(
                                sorted, scan.rowSchema().schema(), context)
                        .write(parts, first, files, count));
    }

    private void shuffle(
            Worker worker, TableScan scan, Exchange exchange, StageTimer receive, LocalSort.RowConsumer consumer) {
        Query query = worker.query();
        StageTimer read = new StageTimer("read");
        Source range = query.openReceiver(exchange, context.rank()).source(0);
        List<Task> tasks = new ArrayList<>(List.of(receive.driver(() -> {
            try (ArrowReader rows = range.asReader()) {
                consumer.accept(rows);
            }
        })));
        new SplitQueue(scan, context)
                .sendTo(query, exchange, context.workers())
                .forEach(task -> tasks.add(read.driver(task)));
        worker.tasks().runAll(tasks);
        read.reportWriting(query, exchange.name());
        receive.reportReading(query, exchange.name());
    }

    private int firstFile(int rank) {
        return (int) ((long) rank * partitions / context.workers());
    }
}
