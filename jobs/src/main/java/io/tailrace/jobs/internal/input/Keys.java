package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.Workspace;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The columns that a job hashes or sorts by.
 *
 * @param table the table
 * @param columns their places in it
 */
public record Keys(Table table, List<Integer> columns) {
    /** Refuses a name that the table lacks, whether among the keys or among the given types. */
    public static Keys find(Table table, List<String> names, Workspace workspace) {
        if (table.format() == Format.CSV) {
            workspace.options().csv().types().keySet().forEach(table::column);
        }
        return new Keys(table, names.stream().map(table::column).toList());
    }

    /** A collective step, which settles the types, and names each key's in the summary. */
    public Scan scan(Worker worker, Format output) throws Exception {
        Scan scan = table.scan(worker, new Scan.Needs(columns, table.format() == Format.CSV && output == Format.CSV));
        for (int column : columns) {
            worker.workspace()
                    .note("Key " + table.names().get(column) + " is "
                            + scan.layout().typeOf(scan.keyField(column)) + ".");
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
    public List<String> fields(Scan scan) {
        return columns.stream()
                .map(column -> scan.layout()
                        .schema()
                        .getFields()
                        .get(scan.keyField(column))
                        .getName())
                .toList();
    }
}
