package io.tailrace.jobs.internal.shuffle;

import io.tailrace.Receiver;
import io.tailrace.Source;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.checkpoint.ReadStage;
import io.tailrace.jobs.internal.checkpoint.ResultPieces;
import io.tailrace.jobs.internal.checkpoint.TaskAttempt;
import io.tailrace.jobs.internal.checkpoint.TaskProgram;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.checkpoint.TaskStage;
import io.tailrace.jobs.internal.duckdb.RowSchema;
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
import io.tailrace.jobs.internal.spill.ExternalSorter;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.StageTimer;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.Partitioning;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One exchange with a lane for each file. File {@code f} is written by worker {@code f % workers}, as its rows arrive. */
public final class ShuffleProgram implements WorkerProgram, TaskProgram {
    private static final String EXCHANGE = "shuffle";
    private static final int MAX_OPEN_FILES = 64;
    private static final long SINK_BYTES_PER_FILE = 8 << 20;
    private static final long RECEIVER_BYTES = 64 << 20;

    /** With less memory, a writer that groups its rows by folder spills tiny runs. */
    private static final long BYTES_PER_GROUPING_WRITER = 128 << 20;

    /** A segment, and a part of an upload. */
    private static final long DISK_BYTES_PER_WRITER = 12 << 20;

    private final Request job;
    private final WorkerContext context;
    private final InputTable table;
    private final TableKeys keys;
    private final TableKeys folderKeys;
    private final OutputFolder destination;

    // Settled when the job starts, since the default depends on every worker's resources.
    private int partitions;
    private int lanes;

    /** What the user asked for. */
    public record Request(
            List<String> inputs,
            Selection selection,
            List<String> keys,
            OptionalInt partitions,
            HashFunction hash,
            Output output) {}

    public ShuffleProgram(Request job, WorkerContext context) {
        this.job = job;
        this.context = context;
        table = InputFormats.open(job.inputs(), job.selection(), context);
        keys = TableKeys.find(table, job.keys(), context);
        destination = OutputFolder.check(job.output(), List.of(table));
        folderKeys = TableKeys.find(table, job.output().partitionBy(), context);
        job.partitions().ifPresent(destination::checkTakes);
    }

    @Override
    public Map<String, String> identity() {
        return keys.identity(
                "shuffle by " + job.keys()
                        + (job.partitions().isPresent()
                                ? " into " + job.partitions().getAsInt()
                                : "")
                        + (job.hash() == HashFunction.TAILRACE ? "" : " with the hash of " + job.hash()),
                destination.identity(context));
    }

    @Override
    public void run(Worker worker, OutputCommitter output) throws Exception {
        TableScan scan = scan(worker);
        partitions = job.partitions().isPresent() ? job.partitions().getAsInt() : choosePartitions(worker, scan);
        lanes = (partitions + context.workers() - 1) / context.workers();
        RowSchema written = table.forOutput(scan);
        long sinkBytes = Math.min(context.resources().exchangeBytes() / 2, (partitions + 4) * SINK_BYTES_PER_FILE);
        Exchange exchange = JobExchanges.build(worker.exchanges()
                .allToAll(EXCHANGE, scan.rowSchema().schema())
                .partitioning(partitioning(worker, scan, written))
                .driverLevel(true)
                .driversPerReceiver(lanes)
                .sinkBufferBytes(sinkBytes)
                .receiverBufferBytes(RECEIVER_BYTES));
        PartFileWriter parts = output.begin(destination, written, scan::keyField, partitions);
        context.progress().enter("shuffling");

        // What opens first gets the most memory, and with many files it is the sender that needs it.
        List<Task> readers = new SplitQueue(scan, context).sendTo(worker.query(), exchange, partitions);
        Map<Integer, Source> files = openSources(worker.query().openReceiver(exchange, context.rank()));
        StageTimer read = new StageTimer("read");
        StageTimer write = new StageTimer("write");
        List<Task> tasks = new ArrayList<>(readers.stream().map(read::driver).toList());
        if (destination.format().isArrow() && destination.isPlain()) {
            try (IpcWriterPool pool = new IpcWriterPool(context.resources().duckDbBytes() / 4)) {
                files.forEach((file, source) -> pool.add(source, parts.openIpc(file)));
                context.duckDb().useThreads(1);
                int writers = Math.min(files.size(), context.resources().threads());
                tasks.addAll(Collections.nCopies(writers, write.driver(pool::run)));
                worker.tasks().runAll(tasks);
                read.reportWriting(worker.query(), EXCHANGE);
                write.reportReading(worker.query(), EXCHANGE, pool.idleNanos());
            }
        } else {
            writersInTurns(files, parts, scan.footprint(), readers.size())
                    .forEach(task -> tasks.add(write.driver(task)));
            worker.tasks().runAll(tasks);
            read.reportWriting(worker.query(), EXCHANGE);
            write.reportReading(worker.query(), EXCHANGE);
        }
    }

    /** A collective step. Each partition gets a thread, unless the input is too small to fill its files. */
    private int choosePartitions(Worker worker, TableScan scan) throws Exception {
        if (destination.isStream()) {
            return 1;
        }
        int threads = Collections.min(worker.collectives()
                .allGather(
                        "writers",
                        Integer.class,
                        () -> Math.min(context.resources().threads(), maxWriters())));
        long bytes = scan.splits().stream().mapToLong(Split::bytes).sum();
        long filled = folderKeys.columns().isEmpty() ? bytes / 2 / destination.maxFileBytes() : Long.MAX_VALUE;
        return (int) Math.max(1, Math.min(filled, (long) threads * context.workers()));
    }

    /** How many partitions can be written at once, as far as descriptors, the disk and grouping by folder allow. */
    private int maxWriters() {
        int inProcess = context.options().workers() instanceof Workers.InProcess all ? all.count() : 1;
        long writers = MAX_OPEN_FILES / inProcess;
        if (!destination.isPlain()) {
            writers = Math.min(writers, context.resources().stagingBytes() / 4 * 3 / DISK_BYTES_PER_WRITER);
        }
        if (!folderKeys.columns().isEmpty()) {
            writers = Math.min(writers, context.resources().duckDbBytes() / BYTES_PER_GROUPING_WRITER);
        }
        return (int) Math.max(1, writers);
    }

    /** The source of each of this worker's files, by the file's number. A lane that has no file is closed. */
    private Map<Integer, Source> openSources(Receiver receiver) {
        Map<Integer, Source> files = new TreeMap<>();
        for (int lane = 0; lane < lanes; lane++) {
            int file = lane * context.workers() + context.rank();
            if (file < partitions) {
                files.put(file, receiver.source(lane));
            } else {
                receiver.source(lane).close();
            }
        }
        return files;
    }

    /**
     * DuckDB holds a thread and a row group for each file that it writes. A worker with more files than it has memory for
     * writes them in turns, and the exchange spills the lanes that wait.
     */
    private List<Task> writersInTurns(
            Map<Integer, Source> files, PartFileWriter parts, ScanFootprint footprint, int readers) {
        long memory = context.resources().duckDbBytes();
        long writerMemory = Math.max(memory / 8, memory - Math.max(memory / 4, readers * footprint.readerBytes()));
        long fitting = writerMemory / footprint.writerBytes();
        int writers = (int) Math.max(1, Math.min(files.size(), Math.min(maxWriters(), fitting)));
        if (!folderKeys.columns().isEmpty()) {
            writerMemory /= 2;
            parts.groupWithin(new ExternalSorter.Budget(writerMemory / writers, footprint, writers));
        }
        // Each of DuckDB's threads may scan a row group, and fill one for every open file.
        int threads = context.resources().threads();
        if (writers >= threads
                || !destination.isPlain()
                || (long) writers * threads > fitting
                || readers + threads > footprint.maxReaders(memory)) {
            threads = 1;
        }
        context.duckDb().useThreads(threads);
        parts.rowGroups().fit(writerMemory / writers / threads, footprint.columns());
        parts.rowGroups().shareDisk(writers);
        // A folder that is kept whole is its own only partition.
        boolean numbered = job.partitions().isPresent() || job.keys().isEmpty();
        Queue<Map.Entry<Integer, Source>> unwritten = new ConcurrentLinkedQueue<>(files.entrySet());
        return Collections.nCopies(writers, () -> {
            for (var file = unwritten.poll(); file != null; file = unwritten.poll()) {
                parts.write(numbered ? file.getKey() : 0, file.getValue().asReader());
            }
        });
    }

    private Partitioning partitioning(Worker worker, TableScan scan, RowSchema written) {
        List<Integer> laneOfFile = IntStream.range(0, partitions)
                .mapToObj(file -> file % context.workers() * lanes + file / context.workers())
                .toList();
        return new ShuffleRouting(job, keys, folderKeys, scan, written, laneOfFile)
                .partitioning(
                        worker,
                        scan.share(context.rank(), context.workers()),
                        (long) context.rank() * partitions / context.workers());
    }

    @Override
    public Optional<OutputFolder> destination() {
        return Optional.of(destination);
    }

    @Override
    public Plan plan(Worker worker) throws Exception {
        TableScan scan = scan(worker);
        TaskSizes.expectSplits(table, scan, context);
        long bytes = TaskSizes.bytesOf(scan);
        long taskBytes = TaskSizes.taskBytes(bytes, context);
        boolean byFolder = !folderKeys.columns().isEmpty();
        // Folders that are free to choose their files are hashed whole, and a large one is then split among tasks.
        boolean numbered = job.partitions().isPresent() || !byFolder;
        int count = job.partitions().orElse(byFolder ? TaskSizes.count(bytes, taskBytes) : 1);
        RowSchema written = table.forOutput(scan).withCategoriesReadOnce();
        ShuffleRouting routing = new ShuffleRouting(
                job,
                keys,
                folderKeys,
                scan,
                written,
                IntStream.range(0, count).boxed().toList());
        Partitioning shared = numbered ? routing.partitioning(worker, List.of(), 0) : routing.wholeFolders();
        TaskStage read =
                new ReadStage(
                        scan,
                        new TaskStage.Rows(scan.rowSchema().schema(), shared, count, List.of()),
                        taskBytes,
                        context) {
                    @Override
                    public void run(TaskAttempt attempt) throws Exception {
                        if (numbered && job.keys().isEmpty()) {
                            attempt.partitionBy(routing.partitioning(
                                    worker, scan.splits(), attempt.range().firstRow()));
                        }
                        super.run(attempt);
                    }
                };
        int slots = Math.min(context.resources().threads(), maxWriters());
        ResultPieces pieces = new ResultPieces(worker, destination, written, scan, numbered ? count : 1);
        List<TaskStage> stages = List.of(read, new ShuffleWriteStage(context, scan, pieces, taskBytes, slots));
        return () -> stages;
    }

    private TableScan scan(Worker worker) throws Exception {
        List<Integer> typed = Stream.concat(keys.columns().stream(), folderKeys.columns().stream())
                .toList();
        return new TableKeys(table, typed).stream(worker, destination.format());
    }
}
