package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.sql.plan.ResultLineage;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Takes a result from DuckDB to its target, by way of the check if the job has one. */
public final class ResultWriter {
    /** For the workers that write nothing: only the one that runs the closing SELECT knows the result's columns. */
    private static final RowSchema PLACEHOLDER_SCHEMA =
            RowSchema.of(new Schema(List.of(Field.nullable("none", ArrowType.Bool.INSTANCE))));

    private final Worker worker;
    private final StageGraph graph;
    private final WorkerContext context;
    private final OutputCommitter output;
    private final ResultTarget target;
    private final @Nullable OutputFolder destination;
    private final int maxBatchRows;
    private final ResultEncoder encoder;
    private final @Nullable ResultVerifier verifier;
    /** Worker 0's check, which runs once the stages have ended. */
    private volatile @Nullable Task check;

    /**
     * @param destination the checked form of a target that is a folder
     * @param verifier null if the result is not to be checked
     */
    public ResultWriter(
            Worker worker,
            StageGraph graph,
            OutputCommitter output,
            ResultTarget target,
            @Nullable OutputFolder destination,
            int maxBatchRows,
            ResultLineage lineage,
            @Nullable ResultVerifier verifier) {
        this.worker = worker;
        this.graph = graph;
        this.context = worker.context();
        this.output = output;
        this.target = target;
        this.destination = destination;
        this.maxBatchRows = maxBatchRows;
        this.verifier = verifier;
        Format streamed = target instanceof ResultTarget.Csv ? Format.CSV : Format.ARROWS;
        this.encoder = new ResultEncoder(lineage, destination == null ? streamed : destination.format(), context);
    }

    /** Takes this worker's rows. For a folder, this or {@link #skipDelivery} is a collective step. */
    void write(DuckDbSession session, ResultQuery result) throws Exception {
        int files = graph.result().singleNode() ? 1 : context.workers();
        ResultVerifier checker = context.rank() == 0 ? verifier : null;
        if (destination != null) {
            List<Path> parts = writePart(session, result, destination, files);
            if (checker != null) {
                check = () -> checker.compareFiles(result.rowSchema(), parts, destination.format(), encoder);
            }
        } else if (checker != null) {
            // Streamed rows cannot be taken back, so they wait for the check.
            ResultQuery stored = result.materializeAs(session, "tailrace result");
            check = () -> {
                checker.compareTable(stored);
                try (DuckDbSession later = context.duckDb().session()) {
                    later.execute("SET SESSION preserve_insertion_order = true");
                    stream(later, stored);
                }
            };
        } else {
            stream(session, result);
        }
    }

    /** Called on the other workers when worker 0 has all the rows. */
    void skipDelivery() throws Exception {
        if (destination != null) {
            var unused = output.begin(destination, PLACEHOLDER_SCHEMA, 1);
        }
    }

    /** A collective step, after every fragment has ended and before the commit. */
    void finish() throws Exception {
        if (verifier != null && destination != null) {
            worker.collectives().runOnAll("parts written", () -> {});
        }
        Task pending = check;
        if (pending != null) {
            context.progress().enter("checking against one DuckDB");
            pending.run();
        }
    }

    /** Returns where all the workers' parts are until the commit. */
    private List<Path> writePart(DuckDbSession session, ResultQuery result, OutputFolder folder, int files)
            throws Exception {
        context.duckDb().keepOrder();
        ResultEncoder.Encoded encoded = encoder.encode(session, result);
        PartFileWriter parts = output.begin(folder, encoded.declared(), files);
        if (folder.format().isArrow()) {
            parts.write(context.rank(), open(session, encoded.query().select(), encoded.declared()));
        } else {
            parts.write(context.rank(), session, encoded.query().named());
        }
        return IntStream.range(0, files).mapToObj(parts::stagedPath).toList();
    }

    private void stream(DuckDbSession session, ResultQuery result) throws IOException {
        ResultEncoder.Encoded encoded = encoder.encode(session, result);
        if (target instanceof ResultTarget.Csv csv) {
            try (ArrowReader rows = open(session, result.asText(), result.rowSchema())) {
                new CsvPrinter(csv.out(), context.progress())
                        .print(result.rowSchema().names(), rows);
            }
        } else {
            try (ArrowReader rows = open(session, encoded.query().select(), encoded.declared())) {
                ((ResultTarget.Reader) target).read(rows);
            }
        }
    }

    private ArrowReader open(DuckDbSession session, String select, RowSchema rowSchema) {
        return StreamingResultReader.open(session, select, rowSchema, maxBatchRows, context.allocator());
    }
}
