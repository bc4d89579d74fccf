package io.tailrace.jobs.internal.sql.run;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.arrow.IpcFile;
import io.tailrace.jobs.internal.arrow.IpcReader;
import io.tailrace.jobs.internal.arrow.IpcWriter;
import io.tailrace.jobs.internal.checkpoint.StoredStage;
import io.tailrace.jobs.internal.checkpoint.TaskAttempt;
import io.tailrace.jobs.internal.checkpoint.TaskProgram;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.checkpoint.TaskStage;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.output.ResultFiles;
import io.tailrace.jobs.internal.sql.distribute.QueryPlanner;
import io.tailrace.jobs.internal.sql.plan.Stage;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.jobs.internal.sql.script.SourceLocation;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Partitioning;
import io.tailrace.stored.TaskOutput;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.DictionaryUtility;

/**
 * A checked SQL job as tasks: a stored exchange for each of its exchanges, and a last stage that encodes the result.
 * Runtime filters are left out, which changes no answer.
 */
public final class SqlTasks implements TaskProgram.Plan {
    private final Settings job;
    private final StageGraph graph;
    private final WorkerContext context;
    private final List<TaskStage> stages = new ArrayList<>();
    private final Map<String, Integer> numberOfExchange = new HashMap<>();
    private final Map<Integer, Stage> measured = new HashMap<>();
    private final Set<String> scannedTables = new HashSet<>();

    /**
     * What all of a job's plans share.
     *
     * @param writers makes the writer of a graph's result
     * @param resumable see {@link TaskProgram.Plan#isResumable}
     */
    public record Settings(
            Worker worker,
            TableCatalog tables,
            QueryPlanner planner,
            ResultTarget target,
            Writers writers,
            long taskBytes,
            int partitions,
            boolean resumable) {}

    /** Makes the writer of a graph's result. */
    @FunctionalInterface
    public interface Writers {
        ResultWriter open(StageGraph graph, ResultFiles output, ResultTarget target) throws IOException;
    }

    /** For how many workers to plan a job with so many partitions: about as many as a scan of its tables has tasks. */
    public static int workersFor(int partitions) {
        return Math.max(2, partitions / TaskSizes.SCAN_FACTOR);
    }

    public SqlTasks(Settings job, StageGraph graph) {
        this.job = job;
        this.graph = graph;
        this.context = job.worker().context();
        SqlExecution.configure(graph, context);
        graph.needed().forEach(this::add);
        stages.add(new ResultStage());
    }

    /** A task's rows are stored once, since another attempt might give others. Any second exchange is made from those. */
    private void add(Stage stage) {
        SourceLocation location = stage.fragment().statement().location();
        graph.warnings(stage).forEach(warning -> context.note("Warning: " + location.describe(warning)));
        List<StageExchange> outputs = graph.outputs(stage);
        StageExchange first = outputs.get(outputs.size() - 1);
        TaskStage.Rows rows = rowsOf(first);
        numberOfExchange.put(first.name(), stages.size());
        measured.put(stages.size(), stage);
        stages.add(new FragmentStage(stage.fragment(), this) {
            @Override
            public Rows rows() {
                return rows;
            }

            @Override
            public void run(TaskAttempt attempt) throws Exception {
                execute(attempt, (execution, session) -> {
                    try (ArrowReader batches = execution.open(session, stage.rowSchema())) {
                        attempt.writeAll(batches);
                    }
                });
            }

            @Override
            public boolean isOversized(StoredStage output) {
                return output.bytes() > stage.maxBytes().orElse(Long.MAX_VALUE);
            }
        });
        if (outputs.size() > 1) {
            numberOfExchange.put(outputs.get(0).name(), stages.size());
            stages.add(new RepartitionStage(
                    stage.name() + " (partitioned)",
                    List.of(stages.size() - 1),
                    rowsOf(outputs.get(0)),
                    job.taskBytes(),
                    context.resources().threads()));
        }
    }

    /** A reader takes the tasks' outputs in order, which is all that a merge by rank asks for. */
    private TaskStage.Rows rowsOf(StageExchange exchange) {
        var unused = exchange.build(graph.exchanges().size(), job.worker());
        Stage stage = exchange.stage();
        boolean merges = stage.clause().routing() != ExchangeClause.Routing.BY_RANK;
        return exchange.isWhole()
                ? new TaskStage.Rows(
                        stage.rowSchema().schema(), Partitioning.gather(), 1, merges ? stage.order() : List.of())
                : new TaskStage.Rows(stage.rowSchema().schema(), exchange.partitioning(), job.partitions(), List.of());
    }

    @Override
    public List<TaskStage> stages() {
        return stages;
    }

    @Override
    public boolean isResumable() {
        return job.resumable();
    }

    @Override
    public TaskProgram.Plan without(int number) throws Exception {
        Stage stage = requireNonNull(measured.get(number));
        context.note("Stage " + stage.name()
                + " proved too large to broadcast, so the query ran again with that join's sides hashed.");
        return new SqlTasks(job, job.planner().replan(List.of(stage)));
    }

    @Override
    public void deliver(Path piece) throws IOException {
        if (job.target() instanceof ResultTarget.Csv csv) {
            new CsvPrinter(csv.out(), context.progress()).printFile(piece, context::keepAlive);
            return;
        }
        IpcFile file = new IpcFile(piece, Format.ARROWS);
        try (ArrowReader rows = ForwardingReader.counting(
                new IpcReader(file, file.schema(), context.allocator()),
                context.allocator(),
                batchRows -> context.keepAlive())) {
            ((ResultTarget.Reader) job.target()).read(rows);
        }
    }

    StageGraph graph() {
        return graph;
    }

    TableCatalog tables() {
        return job.tables();
    }

    WorkerContext context() {
        return context;
    }

    long taskBytes() {
        return job.taskBytes();
    }

    int numberOf(StageExchange exchange) {
        return requireNonNull(numberOfExchange.get(exchange.name()));
    }

    /** True the first time that it is asked about a table, under any of its names. */
    boolean isFirstScan(String name) {
        return scannedTables.add(tables().table(name).orElseThrow());
    }

    private record RepartitionStage(String name, List<Integer> inputs, Rows rows, long taskBytes, int slots)
            implements TaskStage {
        @Override
        public List<Range> tasks(List<StoredStage> stored) {
            List<TaskOutput> outputs = stored.get(0).outputs();
            return TaskSizes.runs(outputs.size(), task -> outputs.get(task).bytes(), taskBytes);
        }

        @Override
        public void run(TaskAttempt attempt) throws IOException {
            StoredStage input = attempt.inputs().get(0);
            try (ArrowReader batches = attempt.read(
                    input,
                    input.outputs()
                            .subList(attempt.range().from(), attempt.range().to()),
                    0,
                    1)) {
                attempt.writeAll(batches);
            }
        }
    }

    private final class ResultStage extends FragmentStage {
        private final AtomicBoolean hasRun = new AtomicBoolean();

        ResultStage() {
            super(graph.result(), SqlTasks.this);
            graph.generated()
                    .ifPresent(plan ->
                            plan.notes().forEach(note -> context.note(note.replace("on worker 0", "in one task"))));
            if (graph.provenance() instanceof StageGraph.Provenance.Unspread unspread) {
                context.note("The query ran as one task, because " + unspread.reason() + ".");
            }
        }

        @Override
        public void run(TaskAttempt attempt) throws Exception {
            if (hasRun.getAndSet(true) && !FragmentExecution.isRepeatable(graph, job.tables())) {
                throw JobException.failed(
                        "The job's result was lost from the checkpoint, and its statements cannot run twice in one DuckDB: run the job again.");
            }
            if (job.target() instanceof ResultTarget.Folder) {
                write(attempt, job.target());
                return;
            }
            Path piece = context.temp().resolve("result-" + context.nextTempId());
            long before = context.progress().snapshot().rowsWritten();
            if (job.target() instanceof ResultTarget.Csv) {
                try (Writer text = Files.newBufferedWriter(piece)) {
                    write(attempt, new ResultTarget.Csv(text));
                }
            } else {
                write(attempt, (ResultTarget.Reader) rows -> save(rows, piece));
            }
            attempt.storeForDelivery(piece, context.progress().snapshot().rowsWritten() - before);
            Files.delete(piece);
        }

        private void write(TaskAttempt attempt, ResultTarget target) throws Exception {
            ResultWriter writer = job.writers().open(graph, attempt.pieces(), target);
            execute(attempt, (execution, session) -> writer.write(session, SqlExecution.describe(session, graph)));
            try {
                writer.finish();
            } finally {
                // The check changes the settings, and any stage may yet run again.
                SqlExecution.configure(graph, context);
            }
        }

        private void save(ArrowReader rows, Path file) throws IOException {
            List<Field> fields = new ArrayList<>();
            for (Field field : rows.getVectorSchemaRoot().getSchema().getFields()) {
                fields.add(DictionaryUtility.toMessageFormat(field, rows, new HashSet<>()));
            }
            try (IpcWriter out = new IpcWriter(
                    file, Format.ARROWS, "none", new Schema(fields), context.allocator(), JobErrors::explain)) {
                while (rows.loadNextBatch()) {
                    out.write(rows.getVectorSchemaRoot(), rows);
                }
                out.finish();
            }
        }
    }
}
