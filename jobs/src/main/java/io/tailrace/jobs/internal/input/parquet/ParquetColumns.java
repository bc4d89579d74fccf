package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.InputFile;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/**
 * The top-level columns of a Parquet file, all of which DuckDB can read without loss.
 *
 * @param names their names in the file, which DuckDB changes if it cannot tell them apart
 * @param types their types in DuckDB
 * @param int96 those that hold timestamps in the old form, whose unit the file does not state
 */
record ParquetColumns(List<String> names, List<String> types, List<Integer> int96) {
    private static final int MAX_DIGITS = 38;

    /** @param options how the file is read, after its name */
    static ParquetColumns read(DuckDbSession session, InputFile file, String options) {
        String files = SqlText.files(List.of(file.path()));
        Iterator<List<String>> nodes = session.texts(
                        "SELECT name, coalesce(num_children, 0), type, coalesce(precision, 0), duckdb_type FROM parquet_schema("
                                + files + ") ORDER BY column_id")
                .iterator();
        int columns = Integer.parseInt(nodes.next().get(1));
        List<String> names = new ArrayList<>();
        List<Integer> int96 = new ArrayList<>();
        for (int i = 0; i < columns; i++) {
            List<String> node = nodes.next();
            names.add(node.get(0));
            if (check(node, nodes, "Column '" + node.get(0) + "' of " + file.path())) {
                int96.add(i);
            }
        }
        List<String> types = session.texts("DESCRIBE FROM read_parquet(" + files + options + ")").stream()
                .map(column -> column.get(1))
                .toList();
        return new ParquetColumns(names, types, int96);
    }

    /** Checks a node and those beneath it, and returns whether any is an INT96. */
    private static boolean check(List<String> node, Iterator<List<String>> nodes, String column) {
        int digits = Integer.parseInt(node.get(3));
        if (digits > MAX_DIGITS) {
            throw JobException.refused(column + " has decimals of " + digits + " digits, and only " + MAX_DIGITS
                    + " can be read from Parquet: save the file as Arrow IPC, or the column as text.");
        }
        if (node.get(4).equals("VARIANT") || node.get(4).startsWith("GEOMETRY")) {
            throw JobException.refused(
                    column + " is a " + node.get(4) + ", which cannot be kept: save it as JSON or as binary.");
        }
        boolean int96 = node.get(2).equals("INT96");
        List<String> children = new ArrayList<>();
        for (int left = Integer.parseInt(node.get(1)); left > 0; left--) {
            List<String> child = nodes.next();
            children.add(child.get(0));
            int96 |= check(child, nodes, column);
        }
        if (!SqlText.distinctNames(children).equals(children)) {
            throw JobException.refused(column + " has the fields " + children
                    + ", whose names cannot be kept: make them differ in more than case.");
        }
        return int96;
    }
}
