package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The columns that a job hashes or sorts by.
 *
 * @param table the table
 * @param columns their places in it
 */
public record TableKeys(InputTable table, List<Integer> columns) {
    /** Refuses a name that the table lacks, whether among the keys or among the given types. */
    public static TableKeys find(InputTable table, List<String> names, WorkerContext context) {
        if (table.format() == Format.CSV || table.format() == Format.JSONL) {
            context.options().csv().types().keySet().forEach(table.columns()::findAmongAll);
        }
        return new TableKeys(table, names.stream().map(table::column).toList());
    }

    /** A collective step, which settles the types, and names each key's in the summary. */
    public TableScan scan(Worker worker, Format output) throws Exception {
        return scan(worker, output, true);
    }

    /** Like {@link #scan}, for a job that only opens each split once, and so needs little room on disk. */
    public TableScan stream(Worker worker, Format output) throws Exception {
        return scan(worker, output, false);
    }

    private TableScan scan(Worker worker, Format output, boolean keepsShare) throws Exception {
        boolean keepText = table.format() == output && (output == Format.CSV || output == Format.JSONL);
        TableScan scan = table.scan(worker, new TableScan.Needs(columns, keepText, keepsShare ? Long.MAX_VALUE : 0));
        for (int column : columns) {
            worker.context()
                    .note("Key " + table.names().get(column) + " is "
                            + scan.rowSchema().typeOf(scan.keyField(column)) + ".");
        }
        return scan;
    }

    /** What the workers of a job on this table must agree on. */
    public Map<String, String> identity(String command, String output) {
        Map<String, String> identity = new LinkedHashMap<>();
        identity.put("the command", command);
        identity.put("the input", table.identity());
        identity.put("the columns", table.names().toString());
        identity.put("the output", output);
        return identity;
    }

    /** The names of the fields that hold the keys as the rows travel. */
    public List<String> fields(TableScan scan) {
        return columns.stream()
                .map(column -> scan.rowSchema()
                        .schema()
                        .getFields()
                        .get(scan.keyField(column))
                        .getName())
                .toList();
    }
}
