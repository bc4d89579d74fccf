package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.output.ResultFiles;
import io.tailrace.jobs.internal.sql.plan.ResultLineage;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** Takes a result from DuckDB to its target, by way of the check if the job has one. */
public final class ResultWriter {
    /** In each session that writes one of several files, the view of that file's rows. */
    private static final String FILE_ROWS = SqlText.identifier("tailrace file rows");

    private final Worker worker;
    private final StageGraph graph;
    private final WorkerContext context;
    private final ResultFiles output;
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
            ResultFiles output,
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
        ResultVerifier checker = context.rank() == 0 ? verifier : null;
        if (destination != null) {
            context.duckDb().keepOrder();
            Written written = target.files() > 1
                    ? writeSeveral(session, result, destination)
                    : writeOne(session, result, destination);
            if (checker != null) {
                List<Path> parts = IntStream.range(0, written.files())
                        .mapToObj(written.parts()::stagedPath)
                        .toList();
                check = () -> checker.compareFiles(written.schema(), parts, destination.format(), encoder);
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
            output.beginWithoutRows(destination, target.files());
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

    /** A result that has been written, as so many files by all the workers together. */
    private record Written(RowSchema schema, PartFileWriter parts, int files) {}

    /** Writes a closing SELECT's only file, or this worker's file of a closing stage. */
    private Written writeOne(DuckDbSession session, ResultQuery result, OutputFolder folder) throws Exception {
        ResultEncoder.Encoded encoded = encoder.encode(session, result);
        boolean whole = graph.result().singleNode();
        PartFileWriter parts =
                whole ? output.begin(folder, encoded.declared(), 1) : output.beginShares(folder, encoded.declared());
        writeFile(parts, output.ownFile(), session, encoded, folder);
        return new Written(result.rowSchema(), parts, whole ? 1 : context.workers());
    }

    private Written writeSeveral(DuckDbSession session, ResultQuery result, OutputFolder folder) throws Exception {
        ResultPartitioner partitioner = new ResultPartitioner(worker, target.files(), maxBatchRows);
        ResultPartitioner.Share share = graph.result().singleNode()
                ? partitioner.whole(session, result)
                : partitioner.spread(
                        session,
                        result,
                        graph.generated().orElseThrow().result().rangeKeys());
        session.execute("CREATE TEMP VIEW " + FILE_ROWS + " AS " + share.table().select());
        RowSchema schema = share.table().rowSchema();
        ResultEncoder.Encoded encoded = encoder.encode(session, new ResultQuery(schema, " FROM " + FILE_ROWS));
        PartFileWriter parts = output.begin(folder, encoded.declared(), target.files());
        AtomicInteger next = new AtomicInteger();
        // Grouping a file's rows by folder takes all of the worker's memory for sorting.
        int threads = folder.isPlain() ? context.resources().threads() : 1;
        worker.tasks().runAll(Collections.nCopies(Math.min(threads, share.files()), () -> {
            for (int file = next.getAndIncrement(); file < share.files(); file = next.getAndIncrement()) {
                try (DuckDbSession own = context.duckDb().session()) {
                    own.execute("CREATE TEMP VIEW " + FILE_ROWS + " AS " + share.select(file));
                    writeFile(parts, share.firstFile() + file, own, encoded, folder);
                }
            }
        }));
        return new Written(schema, parts, target.files());
    }

    private void writeFile(
            PartFileWriter parts, int file, DuckDbSession session, ResultEncoder.Encoded rows, OutputFolder folder)
            throws IOException {
        if (folder.format().isArrow()) {
            parts.write(file, open(session, rows.query().select(), rows.declared()));
        } else {
            parts.write(file, session, rows.query().named(), (select, schema) -> open(session, select, schema));
        }
    }

    private void stream(DuckDbSession session, ResultQuery result) throws IOException {
        output.describe(result.rowSchema());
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
