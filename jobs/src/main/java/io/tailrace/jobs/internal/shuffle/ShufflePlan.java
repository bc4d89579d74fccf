package io.tailrace.jobs.internal.shuffle;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Receiver;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.Layout;
import io.tailrace.jobs.internal.Plan;
import io.tailrace.jobs.internal.StageTimes;
import io.tailrace.jobs.internal.Task;
import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.input.Keys;
import io.tailrace.jobs.internal.input.Scan;
import io.tailrace.jobs.internal.input.Share;
import io.tailrace.jobs.internal.input.Table;
import io.tailrace.jobs.internal.output.Destination;
import io.tailrace.jobs.internal.output.PartFiles;
import io.tailrace.pipeline.Pipeline;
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
public final class ShufflePlan implements Plan {
    private static final String EXCHANGE = "shuffle";
    private static final long BYTES_PER_OPEN_FILE = 32 << 20;
    private static final int MOST_OPEN_FILES = 64;
    private static final long STAGED_BYTES_PER_FILE = 8 << 20;
    private static final long RECEIVED_BYTES = 64 << 20;

    private final Request job;
    private final Workspace workspace;
    private final Table table;
    private final Keys keys;
    private final Destination destination;
    private final int lanes;

    /** What the user asked for. */
    public record Request(List<String> inputs, List<String> keys, int partitions, Output output) {}

    public ShufflePlan(Request job, Workspace workspace) {
        this.job = job;
        this.workspace = workspace;
        table = Table.open(job.inputs(), workspace);
        keys = Keys.find(table, job.keys(), workspace);
        destination = Destination.check(job.output(), List.of(table));
        lanes = (job.partitions() + workspace.workers() - 1) / workspace.workers();
    }

    @Override
    public Map<String, String> identity() {
        return keys.identity("shuffle by " + job.keys() + " into " + job.partitions(), destination.identity());
    }

    @Override
    public void run(Worker worker) throws Exception {
        Scan scan = keys.scan(worker, destination.format());
        Layout written = table.forOutput(scan);
        Partitioning toFiles = toFiles(worker, scan, written);
        Exchange exchange =
                Worker.build(route(worker.exchange(EXCHANGE, scan.layout().schema()), toFiles)
                        .driversPerReceiver(lanes));
        PartFiles parts = worker.stage(destination, written, job.partitions());
        workspace.progress().enter("shuffling");
        if (table.format().isArrow() && destination.format().isArrow()) {
            worker.execute(pipelines(worker, scan, toFiles, parts));
        } else {
            runOnThreads(worker, exchange, scan, parts);
        }
    }

    /** Arrow is read and written a batch at a time, so a few threads can serve any number of files at once. */
    private io.tailrace.pipeline.Plan pipelines(Worker worker, Scan scan, Partitioning toFiles, PartFiles parts) {
        Schema schema = scan.layout().schema();
        List<Address> members = worker.query().members();
        Pipeline write = Pipeline.fromExchange(EXCHANGE, schema).drivers(lanes).to(context -> {
            int file = fileOf(context.driver());
            return file < job.partitions() ? new PartSink(parts.openIpc(file)) : SinkOperator.of(noRowsCome -> {});
        });
        return io.tailrace.pipeline.Plan.builder()
                .exchange(EXCHANGE, schema, exchange -> route(worker.configure(exchange), toFiles))
                .fragment(
                        "read",
                        members,
                        new Share(scan, workspace, job.partitions()).pipeline().toExchange(EXCHANGE))
                .fragment("write", members, write)
                .build();
    }

    /**
     * DuckDB holds a thread and a row group for each file that it writes. A worker with more files than it has room for
     * writes them in turns, and the exchange spills the lanes that wait.
     */
    private void runOnThreads(Worker worker, Exchange exchange, Scan scan, PartFiles parts) {
        // What opens first gets the most memory, and with many files it is the sender that needs it.
        List<Task> readers = new Share(scan, workspace, job.partitions()).sendTo(worker.query(), exchange);
        Receiver receiver = worker.query().openReceiver(exchange, workspace.rank());
        Queue<Integer> unwritten = new ConcurrentLinkedQueue<>();
        for (int lane = 0; lane < lanes; lane++) {
            if (fileOf(lane) < job.partitions()) {
                unwritten.add(lane);
            } else {
                receiver.source(lane).close();
            }
        }
        int writers = Math.min(unwritten.size(), openFiles());
        parts.expectAtOnce(writers);
        if (writers >= workspace.budget().threads()) {
            workspace.duckDb().useThreads(1);
        }
        StageTimes read = new StageTimes("read");
        StageTimes write = new StageTimes("write");
        List<Task> tasks = new ArrayList<>(Collections.nCopies(writers, write.driver(() -> {
            for (Integer lane = unwritten.poll(); lane != null; lane = unwritten.poll()) {
                parts.write(fileOf(lane), receiver.source(lane).asReader());
            }
        })));
        readers.forEach(task -> tasks.add(read.driver(task)));
        worker.parallel(tasks);
        read.reportWriting(worker.query(), EXCHANGE);
        write.reportReading(worker.query(), EXCHANGE);
    }

    @CanIgnoreReturnValue
    private Exchange.Builder route(Exchange.Builder exchange, Partitioning toFiles) {
        long bytes = workspace.budget().exchangeBytes();
        return exchange.partitioning(toFiles)
                .driverLevel(true)
                .sinkBufferBytes(Math.min(bytes / 2, (job.partitions() + 4) * STAGED_BYTES_PER_FILE))
                .receiverBufferBytes(RECEIVED_BYTES);
    }

    private Partitioning toFiles(Worker worker, Scan scan, Layout written) {
        List<Integer> laneOfFile = IntStream.range(0, job.partitions())
                .mapToObj(file -> file % workspace.workers() * lanes + file / workspace.workers())
                .toList();
        if (job.keys().isEmpty()) {
            return inTurn(laneOfFile);
        }
        Schema schema = scan.layout().schema();
        List<KeyValues.Key> values = keys.columns().stream()
                .map(scan::keyField)
                .map(place ->
                        new KeyValues.Key(place, written.schema().getFields().get(place)))
                .toList();
        if (values.stream().allMatch(key -> key.travelsAsHashed(schema))) {
            return Partitioning.bucket(keys.fields(scan), laneOfFile);
        }
        // An exchange cannot see into a function, so one that hashes is built to refuse what cannot be a key.
        Partitioning hash = Partitioning.hash(keys.fields(scan));
        var unused = Worker.build(worker.exchange(EXCHANGE, schema).partitioning(hash));
        return Partitioning.custom(hash.toString(), new KeyValues(values, laneOfFile, workspace.allocator()));
    }

    /** Deals rows, not batches, so that a small input is spread evenly too. */
    private Partitioning inTurn(List<Integer> laneOfFile) {
        int[] targets = laneOfFile.stream().mapToInt(Integer::intValue).toArray();
        AtomicLong dealt = new AtomicLong((long) workspace.rank() * targets.length / workspace.workers());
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
        return lane * workspace.workers() + workspace.rank();
    }

    private int openFiles() {
        int inProcess = workspace.options().workers() instanceof Workers.InProcess all ? all.count() : 1;
        return (int) Math.max(
                1, Math.min(MOST_OPEN_FILES / inProcess, workspace.budget().duckDbBytes() / BYTES_PER_OPEN_FILE));
    }
}
