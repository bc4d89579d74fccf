package io.tailrace.jobs.internal.sort;

import static java.util.stream.Collectors.joining;

import io.tailrace.RangeSampler;
import io.tailrace.internal.partition.EncodedSplitPoints;
import io.tailrace.jobs.internal.arrow.ReaderSlicer;
import io.tailrace.jobs.internal.checkpoint.ReadStage;
import io.tailrace.jobs.internal.checkpoint.ResultPieces;
import io.tailrace.jobs.internal.checkpoint.StoredStage;
import io.tailrace.jobs.internal.checkpoint.TaskAttempt;
import io.tailrace.jobs.internal.checkpoint.TaskProgram;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.checkpoint.TaskStage;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.spill.ExternalSorter;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.spec.SplitPoints;
import io.tailrace.stored.PartitionSizes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A sort as tasks. The plan has split points from a sample. The first stage stores the rows by range, and each task of the
 * second sorts some neighbouring ranges. The number of rows in each range is known by then, so a task knows which rows
 * of which files it has, however few the files are and whatever the offset and the limit.
 */
final class SortTasks implements TaskProgram.Plan {
    /** Up to so many of the first rows are found by each task that reads, which then stores no others. */
    private static final long MAX_TOP_ROWS = 100_000;

    /** Ranges are smaller than tasks, so that an uneven sample can be made up for. */
    private static final int RANGES_PER_TASK = 2;

    private static final int MIN_SAMPLED_SPLITS = 64;
    private static final int SPLITS_PER_SAMPLE = 8;

    private final WorkerContext context;
    private final SortProgram.Request job;
    private final TableScan scan;
    private final Schema schema;
    private final List<SortKey> order;
    private final ResultPieces pieces;
    private final boolean sortsByFolder;
    private final long taskBytes;
    private final int slots;
    private final ArrowSort arrowSort;
    private final LocalSort sort;
    private final List<TaskStage> stages;

    SortTasks(
            Worker worker,
            SortProgram.Request job,
            TableScan scan,
            List<SortKey> order,
            ResultPieces pieces,
            boolean isArrow,
            boolean sortsByFolder)
            throws Exception {

        this.context = worker.context();
        this.job = job;
        this.scan = scan;
        this.schema = scan.rowSchema().schema();
        this.order = order;
        this.pieces = pieces;
        this.sortsByFolder = sortsByFolder;
        taskBytes = TaskSizes.taskBytes(TaskSizes.bytesOf(scan), context);
        int threads = DuckDbSort.threadsFor(context.resources(), scan.footprint());
        slots = Math.max(1, threads);
        arrowSort = new ArrowSort(worker, scan, order, slots);
        sort = isArrow || threads == 0 ? arrowSort : new DuckDbSort(context, scan, order);
        long wanted = Math.min(job.limit().orElse(Long.MAX_VALUE), Long.MAX_VALUE - job.offset()) + job.offset();
        stages = List.of(wanted <= MAX_TOP_ROWS ? readFirst(wanted) : readByRange(), new SortStage());
        context.duckDb().useThreads(1);
        context.duckDb().keepOrder();
    }

    @Override
    public List<TaskStage> stages() {
        return stages;
    }

    private TaskStage readFirst(long wanted) {
        return new ReadStage(
                scan, new TaskStage.Rows(schema, Partitioning.gather(), 1, List.of()), taskBytes, context) {
            @Override
            public int slots() {
                return slots;
            }

            @Override
            public void run(TaskAttempt attempt) throws Exception {
                try (ExternalSorter sorter = arrowSort.newSorter(wanted)) {
                    read(attempt, sorter::add);
                    sorter.drain(sorted -> {
                        try (ArrowReader first = slicer(sorted).next(Math.min(wanted, sorter.count()))) {
                            attempt.writeAll(first);
                        }
                    });
                }
            }
        };
    }

    private TaskStage readByRange() throws Exception {
        int tasks = TaskSizes.count(TaskSizes.bytesOf(scan), taskBytes);
        if (tasks == 1) {
            return new ReadStage(
                    scan, new TaskStage.Rows(schema, Partitioning.gather(), 1, List.of()), taskBytes, context);
        }
        Schema keySchema = RangeSampler.of(schema, order, 1)
                .splitPoints(RangeSampler.FrequentKeys.SPREAD)
                .keySchema();
        byte[] stored = context.journal()
                .settle(
                        "split points",
                        byte[].class,
                        () -> EncodedSplitPoints.toBytes(sample(tasks * RANGES_PER_TASK)));
        SplitPoints points = EncodedSplitPoints.fromBytes(order, keySchema, stored);
        return new ReadStage(
                scan,
                new TaskStage.Rows(schema, Partitioning.range(points), points.partitions(), List.of()),
                taskBytes,
                context);
    }

    /** One process takes the sample, from evenly spaced splits. A poor one costs balance, never order. */
    private SplitPoints sample(int ranges) throws IOException {
        context.progress().enter("sampling the keys");
        RangeSampler sampler = RangeSampler.of(schema, order, ranges);
        List<Split> all = scan.splits();
        int count = Math.min(all.size(), Math.max(MIN_SAMPLED_SPLITS, all.size() / SPLITS_PER_SAMPLE));
        List<Split> chosen = IntStream.range(0, count)
                .mapToObj(i -> all.get((int) ((2L * i + 1) * all.size() / (2L * count))))
                .toList();
        if (scan.selectCopiesRows()) {
            int readers = Math.min(
                    context.resources().threads(),
                    scan.footprint().maxReaders(context.resources().duckDbBytes()));
            Concurrently.forEach(chosen, readers, split -> {
                try {
                    addAll(scan.open(split), sampler);
                } catch (IOException e) {
                    throw JobErrors.explain(e);
                }
            });
        } else {
            String columns =
                    order.stream().map(key -> SqlText.identifier(key.column())).collect(joining(", "));
            // A union of many ranges of one file would take long to plan.
            for (int from = 0; from < count; from += MIN_SAMPLED_SPLITS) {
                String select = scan.select("keys", chosen.subList(from, Math.min(count, from + MIN_SAMPLED_SPLITS)));
                try (DuckDbSession session = context.duckDb().session()) {
                    addAll(
                            session.query(
                                    "SELECT " + columns + " FROM (" + select + ")",
                                    scan.footprint().batchRows()),
                            sampler);
                }
            }
        }
        return sampler.splitPoints(RangeSampler.FrequentKeys.SPREAD);
    }

    private void addAll(ArrowReader rows, RangeSampler sampler) throws IOException {
        try (rows) {
            while (rows.loadNextBatch()) {
                sampler.add(rows.getVectorSchemaRoot(), rows);
                context.keepAlive();
            }
        }
    }

    private ReaderSlicer slicer(ArrowReader sorted) {
        return new ReaderSlicer(
                sorted,
                schema,
                context.allocator(),
                () -> new IllegalStateException("A sort gave fewer rows than it took."));
    }

    /** How many of so many stored rows the result has. */
    private long kept(long rows) {
        return Math.min(job.limit().orElse(Long.MAX_VALUE), Math.max(0, rows - job.offset()));
    }

    private final class SortStage implements TaskStage {
        @Override
        public String name() {
            return "sort and write";
        }

        @Override
        public List<Integer> inputs() {
            return List.of(0);
        }

        @Override
        public int slots() {
            return slots;
        }

        /** Ranges that have no row of the result get no task. */
        @Override
        public List<Range> tasks(List<StoredStage> inputs) throws IOException {
            StoredStage input = inputs.get(0);
            PartitionSizes sizes = input.sizes();
            long kept = kept(input.rows());
            List<Range> tasks = new ArrayList<>();
            long firstRow = 0;
            for (Range run : TaskSizes.runs(
                    input.exchange().partitions(),
                    range -> sizes.bytes(range, range + 1),
                    TaskSizes.readerBytes(taskBytes, inputs))) {
                long endRow = firstRow + sizes.rows(run.from(), run.to());
                if (Math.max(firstRow - job.offset(), 0) < Math.min(endRow - job.offset(), kept)) {
                    tasks.add(new Range(run.from(), run.to(), 0, input.outputs().size(), firstRow));
                }
                firstRow = endRow;
            }
            return tasks.isEmpty() ? List.of(new Range(0, 1, 0, 0, job.offset())) : tasks;
        }

        @Override
        public void run(TaskAttempt attempt) throws Exception {
            StoredStage input = attempt.inputs().get(0);
            Range range = attempt.range();
            PartFileWriter parts = pieces.open(attempt, slots);
            sort.sortRange(
                    (stage, consumer) -> {
                        try (ArrowReader rows = attempt.read(
                                input, input.outputs().subList(0, range.endOutput()), range.from(), range.to())) {
                            consumer.accept(rows);
                        } catch (Exception e) {
                            throw JobErrors.explain(e);
                        }
                    },
                    (sorted, count) ->
                            write(attempt, slicer(sorted), count, sortsByFolder ? parts::writeGrouped : parts::write));
        }

        /** Rows are numbered from the result's first. The last task also writes the files that have none. */
        private void write(
                TaskAttempt attempt, ReaderSlicer rows, LongSupplier count, SortedFileSplitter.PartitionWriter parts)
                throws IOException {
            var unused = rows.hasRows();
            long kept = kept(attempt.inputs().get(0).rows());
            long first = attempt.range().firstRow() - job.offset();
            long end = Math.min(kept, first + count.getAsLong());
            rows.skip(Math.max(0, -first));
            int files = pieces.files();
            long fileStart = 0;
            for (int file = 0; file < files; file++) {
                long fileEnd = fileStart + kept / files + (file < kept % files ? 1 : 0);
                long own = Math.min(end, fileEnd) - Math.max(first, fileStart);
                if (own > 0 || (fileStart == fileEnd && attempt.task() == attempt.tasks() - 1)) {
                    parts.write(file, rows.next(Math.max(0, own)));
                }
                fileStart = fileEnd;
            }
        }
    }
}
