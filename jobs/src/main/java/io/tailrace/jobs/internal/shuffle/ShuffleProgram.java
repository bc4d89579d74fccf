package io.tailrace.jobs.internal.shuffle;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Receiver;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.SplitQueue;
import io.tailrace.jobs.internal.input.TableKeys;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.input.format.InputFormats;
import io.tailrace.jobs.internal.launch.WorkerProgram;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.StageTimer;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.pipeline.Pipeline;
import io.tailrace.pipeline.Plan;
import io.tailrace.pipeline.SinkOperator;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Schema;

/** One exchange with a lane for each file. File {@code f} is written by worker {@code f % workers}, as its rows arrive. */
public final class ShuffleProgram implements WorkerProgram {
    private static final String EXCHANGE = "shuffle";
    private static final long BYTES_PER_OPEN_FILE = 32 << 20;
    private static final int MAX_OPEN_FILES = 64;
    private static final long STAGED_BYTES_PER_FILE = 8 << 20;
    private static final long RECEIVED_BYTES = 64 << 20;

    private final Request job;
    private final WorkerContext context;
    private final InputTable table;
    private final TableKeys keys;
    private final OutputFolder destination;
    private final int lanes;

    /** What the user asked for. */
    public record Request(List<String> inputs, List<String> keys, int partitions, Output output) {}

    public ShuffleProgram(Request job, WorkerContext context) {
        this.job = job;
        this.context = context;
        table = InputFormats.open(job.inputs(), context);
        keys = TableKeys.find(table, job.keys(), context);
        destination = OutputFolder.check(job.output(), List.of(table));
        lanes = (job.partitions() + context.workers() - 1) / context.workers();
    }

    @Override
    public Map<String, String> identity() {
        return keys.identity("shuffle by " + job.keys() + " into " + job.partitions(), destination.identity());
    }

    @Override
    public void run(Worker worker, OutputCommitter output) throws Exception {
        TableScan scan = keys.scan(worker, destination.format());
        RowSchema written = table.forOutput(scan);
        Partitioning toFiles = toFiles(worker, scan, written);
        Exchange exchange = JobExchanges.build(
                route(worker.exchanges().allToAll(EXCHANGE, scan.rowSchema().schema()), toFiles)
                        .driversPerReceiver(lanes));
        PartFileWriter parts = output.begin(destination, written, job.partitions());
        context.progress().enter("shuffling");
        if (table.format().isArrow() && destination.format().isArrow()) {
            worker.tasks().execute(pipelines(worker, scan, toFiles, parts));
        } else {
            runOnThreads(worker, exchange, scan, parts);
        }
    }

    /** Arrow is read and written a batch at a time, so a few threads can serve any number of files at once. */
    private Plan pipelines(Worker worker, TableScan scan, Partitioning toFiles, PartFileWriter parts) {
        Schema schema = scan.rowSchema().schema();
        List<Address> members = worker.query().members();
        Pipeline write = Pipeline.fromExchange(EXCHANGE, schema).drivers(lanes).to(driverContext -> {
            int file = fileOf(driverContext.driver());
            return file < job.partitions()
                    ? new IpcWriterOperator(parts.openIpc(file))
                    : SinkOperator.of(noRowsCome -> {});
        });
        return Plan.builder()
                .exchange(EXCHANGE, schema, exchange -> route(worker.exchanges().configure(exchange), toFiles))
                .fragment(
                        "read",
                        members,
                        new SplitQueue(scan, context, job.partitions())
                                .pipeline()
                                .toExchange(EXCHANGE))
                .fragment("write", members, write)
                .build();
    }

    /**
     * DuckDB holds a thread and a row group for each file that it writes. A worker with more files than it has room for
     * writes them in turns, and the exchange spills the lanes that wait.
     */
    private void runOnThreads(Worker worker, Exchange exchange, TableScan scan, PartFileWriter parts) {
        // What opens first gets the most memory, and with many files it is the sender that needs it.
        List<Task> readers = new SplitQueue(scan, context, job.partitions()).sendTo(worker.query(), exchange);
        Receiver receiver = worker.query().openReceiver(exchange, context.rank());
        Queue<Integer> unwritten = new ConcurrentLinkedQueue<>();
        for (int lane = 0; lane < lanes; lane++) {
            if (fileOf(lane) < job.partitions()) {
                unwritten.add(lane);
            } else {
                receiver.source(lane).close();
            }
        }
        int writers = Math.min(unwritten.size(), openFiles());
        parts.rowGroups().expectAtOnce(writers);
        if (writers >= context.resources().threads()) {
            context.duckDb().useThreads(1);
        }
        StageTimer read = new StageTimer("read");
        StageTimer write = new StageTimer("write");
        List<Task> tasks = new ArrayList<>(Collections.nCopies(writers, write.driver(() -> {
            for (Integer lane = unwritten.poll(); lane != null; lane = unwritten.poll()) {
                parts.write(fileOf(lane), receiver.source(lane).asReader());
            }
        })));
        readers.forEach(task -> tasks.add(read.driver(task)));
        worker.tasks().runAll(tasks);
        read.reportWriting(worker.query(), EXCHANGE);
        write.reportReading(worker.query(), EXCHANGE);
    }

    @CanIgnoreReturnValue
    private Exchange.Builder route(Exchange.Builder exchange, Partitioning toFiles) {
        long bytes = context.resources().exchangeBytes();
        return exchange.partitioning(toFiles)
                .driverLevel(true)
                .sinkBufferBytes(Math.min(bytes / 2, (job.partitions() + 4) * STAGED_BYTES_PER_FILE))
                .receiverBufferBytes(RECEIVED_BYTES);
    }

    private Partitioning toFiles(Worker worker, TableScan scan, RowSchema written) {
        List<Integer> laneOfFile = IntStream.range(0, job.partitions())
                .mapToObj(file -> file % context.workers() * lanes + file / context.workers())
                .toList();
        if (job.keys().isEmpty()) {
            return inTurn(laneOfFile);
        }
        Schema schema = scan.rowSchema().schema();
        List<NormalizedKeyPartitioner.Key> values = keys.columns().stream()
                .map(scan::keyField)
                .map(place -> new NormalizedKeyPartitioner.Key(
                        place, written.schema().getFields().get(place)))
                .toList();
        if (values.stream().allMatch(key -> key.travelsAsHashed(schema))) {
            return Partitioning.bucket(keys.fields(scan), laneOfFile);
        }
        // An exchange cannot see into a function, so one that hashes is built to refuse what cannot be a key.
        Partitioning hash = Partitioning.hash(keys.fields(scan));
        var unused =
                JobExchanges.build(worker.exchanges().allToAll(EXCHANGE, schema).partitioning(hash));
        return Partitioning.custom(
                hash.toString(), new NormalizedKeyPartitioner(values, laneOfFile, context.allocator()));
    }

    /** Deals rows, not batches, so that a small input is spread evenly too. */
    private Partitioning inTurn(List<Integer> laneOfFile) {
        int[] targets = laneOfFile.stream().mapToInt(Integer::intValue).toArray();
        AtomicLong dealt = new AtomicLong((long) context.rank() * targets.length / context.workers());
        return Partitioning.custom("even", (batch, dictionaries, partitions, out) -> {
            int rows = batch.getRowCount();
            int file = (int) (dealt.getAndAdd(rows) % targets.length);
            for (int row = 0; row < rows; row++) {
                out[row] = targets[file];
                file = file + 1 == targets.length ? 0 : file + 1;
            }
        });
    }

    private int fileOf(int lane) {
        return lane * context.workers() + context.rank();
    }

    private int openFiles() {
        int inProcess = context.options().workers() instanceof Workers.InProcess all ? all.count() : 1;
        return (int) Math.max(
                1, Math.min(MAX_OPEN_FILES / inProcess, context.resources().duckDbBytes() / BYTES_PER_OPEN_FILE));
    }
}
