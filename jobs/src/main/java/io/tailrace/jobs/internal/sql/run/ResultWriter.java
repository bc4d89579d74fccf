package io.tailrace.jobs.internal.sql.run;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.worker.Worker;
import java.util.List;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Takes a result from DuckDB to its target. */
public final class ResultWriter {
    /** For the workers that write nothing: only the one that runs the closing SELECT knows the result's columns. */
    private static final RowSchema PLACEHOLDER_SCHEMA =
            RowSchema.of(new Schema(List.of(Field.nullable("none", ArrowType.Bool.INSTANCE))));

    private final Worker worker;
    private final OutputCommitter output;
    private final ResultTarget target;
    private final @Nullable OutputFolder destination;

    /** @param destination the checked form of a target that is a folder */
    public ResultWriter(
            Worker worker, OutputCommitter output, ResultTarget target, @Nullable OutputFolder destination) {
        this.worker = worker;
        this.output = output;
        this.target = target;
        this.destination = destination;
    }

    /** Delivers this worker's rows. For a folder, this or {@link #skipDelivery} is a collective step. */
    void deliver(DuckDbSession session, ResultQuery result, int files) throws Exception {
        if (target instanceof ResultTarget.Csv csv) {
            try (ArrowReader rows = open(session, result.asText(), result.rowSchema())) {
                new CsvPrinter(csv.out(), worker.context().progress())
                        .print(result.rowSchema().names(), rows);
            }
        } else if (target instanceof ResultTarget.Reader reader) {
            try (ArrowReader rows = open(session, result.select(), result.rowSchema())) {
                reader.read(rows);
            }
        } else {
            OutputFolder folder = requireNonNull(destination);
            worker.context().duckDb().keepOrder();
            PartFileWriter parts = output.begin(folder, result.rowSchema(), files);
            int file = worker.context().rank();
            if (folder.format() == Format.ARROW || folder.format() == Format.ARROWS) {
                parts.write(file, open(session, result.select(), result.rowSchema()));
            } else {
                parts.write(file, session, result.named());
            }
        }
    }

    /** Called on the other workers when worker 0 has all the rows. */
    void skipDelivery() throws Exception {
        if (destination != null) {
            var unused = output.begin(destination, PLACEHOLDER_SCHEMA, 1);
        }
    }

    private ArrowReader open(DuckDbSession session, String select, RowSchema rowSchema) {
        return StreamingResultReader.open(
                session, select, rowSchema, worker.context().allocator());
    }
}
