package io.tailrace.jobs.internal.sql.run;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.Layout;
import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.duckdb.Session;
import io.tailrace.jobs.internal.output.Destination;
import io.tailrace.jobs.internal.output.PartFiles;
import java.util.List;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Takes a result from DuckDB to its target. */
public final class Outlet {
    /** Stands for the result's columns, which only the worker that runs the closing SELECT comes to know. */
    private static final Layout UNWRITTEN =
            Layout.of(new Schema(List.of(Field.nullable("none", ArrowType.Bool.INSTANCE))));

    private final Worker worker;
    private final Target target;
    private final @Nullable Destination destination;

    /** @param destination the checked form of a target that is a folder */
    public Outlet(Worker worker, Target target, @Nullable Destination destination) {
        this.worker = worker;
        this.target = target;
        this.destination = destination;
    }

    /** Delivers this worker's rows. For a folder, this or {@link #standBy} is a collective step. */
    void deliver(Session session, Result result, int files) throws Exception {
        if (target instanceof Target.Csv csv) {
            try (ArrowReader rows = open(session, result.asText(), result.layout())) {
                new CsvPrinter(csv.out(), worker.workspace().progress())
                        .print(result.layout().names(), rows);
            }
        } else if (target instanceof Target.Reader reader) {
            try (ArrowReader rows = open(session, result.select(), result.layout())) {
                reader.reader().read(rows);
            }
        } else {
            Destination folder = requireNonNull(destination);
            worker.workspace().duckDb().keepOrder();
            PartFiles parts = worker.stage(folder, result.layout(), files);
            int file = worker.workspace().rank();
            if (folder.format() == Format.ARROW || folder.format() == Format.ARROWS) {
                parts.write(file, open(session, result.select(), result.layout()));
            } else {
                parts.write(file, session, result.named());
            }
        }
    }

    /** The part of a worker that has no rows to deliver, because worker 0 has them all. */
    void standBy() throws Exception {
        if (destination != null) {
            var unused = worker.stage(destination, UNWRITTEN, 1);
        }
    }

    private ArrowReader open(Session session, String select, Layout layout) {
        return StreamedRows.open(session, select, layout, worker.workspace().allocator());
    }
}
