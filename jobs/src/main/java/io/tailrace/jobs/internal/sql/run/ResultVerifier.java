package io.tailrace.jobs.internal.sql.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.plan.SqlFragment;
import io.tailrace.jobs.internal.sql.plan.Stage;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/**
 * Runs a job file as plain SQL over the whole tables, and compares the workers' result with that one: the names, the
 * types, the rows, and the order of the keys of a closing ORDER BY.
 */
public final class ResultVerifier {
    private static final int BATCH_ROWS = 4096;

    private final StageGraph graph;
    private final SqlScript script;
    private final TableCatalog tables;
    private final WorkerContext context;

    public ResultVerifier(StageGraph graph, TableCatalog tables, WorkerContext context) {
        this.graph = graph;
        this.script = graph.script();
        this.tables = tables;
        this.context = context;
    }

    /** Checks a result that is in a table. */
    void compareTable(ResultQuery actual) throws IOException {
        compare(actual, expectedRows(actual.rowSchema()), graph.orderedColumns());
    }

    /**
     * Checks a result that has been written, by reading its files back.
     *
     * @param schema the columns of the workers' query
     */
    void compareFiles(RowSchema schema, List<Path> files, Format format, ResultEncoder encoder) throws IOException {
        ResultQuery expected = expectedRows(schema);
        try (DuckDbSession session = context.duckDb().session()) {
            expected = encoder.encode(session, expected).query();
        }
        ResultQuery written;
        try {
            written = PartFileLoader.load(files, format, expected, context);
        } catch (JobException e) {
            context.duckDb().checkNotCancelled();
            throw JobException.failed("The check cannot read the result's files back: " + e.getMessage(), e);
        }
        // Rows that are spread over several files have no order.
        boolean ordered = graph.inputs(graph.result()).stream().allMatch(StageExchange::isWhole)
                || graph.result().singleNode()
                || graph.generated().isPresent();
        compare(written, expected, ordered ? graph.orderedColumns() : List.of());
        if (!ordered && !graph.orderedColumns().isEmpty()) {
            context.note("The last stage's ORDER BY was not checked, because its exchange spreads the rows over the "
                    + "files in no order.");
        }
    }

    private ResultQuery expectedRows(RowSchema actual) throws IOException {
        ResultQuery expected = runOnOneDuckDb();
        if (!SqlColumn.of(actual).equals(SqlColumn.of(expected.rowSchema()))) {
            throw differs("the workers yield " + SqlColumn.of(actual) + ", but one DuckDB yields "
                    + SqlColumn.of(expected.rowSchema()));
        }
        return expected;
    }

    private void compare(ResultQuery actual, ResultQuery expected, List<Integer> orderedColumns) throws IOException {
        List<SqlColumn> columns = SqlColumn.of(actual.rowSchema());
        long rows = count(actual);
        if (rows != count(expected)) {
            throw differs("the workers yield " + rows + " rows, but one DuckDB yields " + count(expected));
        }
        List<Integer> all = IntStream.range(0, columns.size()).boxed().toList();
        compareRows(actual, expected, all, canonicalOrder(columns), "of the sorted rows");
        if (!orderedColumns.isEmpty()) {
            compareRows(actual, expected, orderedColumns, "", "in the order of the result");
        }
        context.note("One DuckDB gives the same " + (rows == 1 ? "row." : rows + " rows."));
        if (!context.runsTasks()) {
            noteUnsplitData();
        }
    }

    /** An agreement says little of a job whose rows were all on one worker. */
    private void noteUnsplitData() {
        List<SqlFragment> distributed = graph.needed().stream()
                .map(Stage::fragment)
                .filter(fragment -> !fragment.singleNode())
                .toList();
        if (context.workers() == 1) {
            context.note(
                    "The data was never split, because the job had one worker: check it with --workers 2 or more.");
        } else if (distributed.isEmpty()) {
            context.note("The data was never split, because every stage ran on worker 0 alone.");
        } else {
            for (String table : tables.names()) {
                if (distributed.stream()
                                .flatMap(fragment -> fragment.scans().keySet().stream())
                                .anyMatch(name -> !tables.isReadWhole(name)
                                        && tables.table(name).equals(Optional.of(table)))
                        && !tables.isSplit(table)) {
                    context.note("Table '" + table + "' was never split, because one worker read all its rows: "
                            + "check the job with several files or row groups.");
                }
            }
        }
    }

    private ResultQuery runOnOneDuckDb() throws IOException {
        context.duckDb().disableOptimizers(List.of());
        try (DuckDbSession session = context.duckDb().session()) {
            session.execute("SET SESSION preserve_insertion_order = true");
            for (String table : tables.names()) {
                FragmentExecution.view(session, table, tables.select(table, TableCatalog.Extent.WHOLE));
            }

            script.statements().stream()
                    .filter(statement -> statement.kind() != SqlStatement.Kind.QUERY)
                    .forEach(statement -> session.execute(statement.scoped()));
            return ResultQuery.of(session, script.resultQuery()).materializeAs(session, "tailrace expected");
        } catch (JobException e) {
            context.duckDb().checkNotCancelled();
            throw JobException.failed(
                    "The check cannot run " + script.last().location().file() + " in one DuckDB: " + e.getMessage(), e);
        }
    }

    private long count(ResultQuery result) {
        try (DuckDbSession session = context.duckDb().session()) {
            return result.count(session);
        }
    }

    /** Exact values first, then rounded ones, so that a difference in the last digits seldom moves a row. */
    private static String canonicalOrder(List<SqlColumn> columns) {
        List<String> exact = new ArrayList<>();
        List<String> rounded = new ArrayList<>();
        List<String> unrounded = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            String column = SqlText.positional(i);
            if (columns.get(i).type().matches("FLOAT|DOUBLE")) {
                rounded.add("printf('%.4e', " + column + " + 0)");
            }
            (columns.get(i).isApproximate() ? unrounded : exact)
                    .add(columns.get(i).isApproximate() ? column : "CAST(" + column + " AS VARCHAR)");
        }
        exact.addAll(rounded);
        exact.addAll(unrounded);
        return " ORDER BY " + String.join(", ", exact);
    }

    private void compareRows(
            ResultQuery actual, ResultQuery expected, List<Integer> compared, String order, String where)
            throws IOException {
        List<SqlColumn> columns = SqlColumn.of(actual.rowSchema());
        String select = compared.stream()
                .map(column -> "CAST(" + SqlText.positional(column) + " AS VARCHAR)")
                .collect(Collectors.joining(", ", "SELECT ", ""));
        try (Cursor ours = new Cursor(select + actual.from() + order);
                Cursor theirs = new Cursor(select + expected.from() + order)) {
            for (long row = 1; ours.next() && theirs.next(); row++) {
                for (int i = 0; i < compared.size(); i++) {
                    SqlColumn column = columns.get(compared.get(i));
                    String one = ours.text(i);
                    String other = theirs.text(i);
                    if (!Objects.equals(one, other)
                            && (one == null
                                    || other == null
                                    || !FloatTolerance.isWithinTolerance(column, one, other))) {
                        throw differs("in row " + row + " " + where + ", the workers have " + column.name() + " = "
                                + Objects.toString(one, "NULL") + ", but one DuckDB has "
                                + Objects.toString(other, "NULL"));
                    }
                }
            }
        }
    }

    private JobException differs(String how) {
        return JobException.failed("The answers to " + script.last().location().file() + " differ: " + how
                + (graph.generated().isPresent()
                        ? ". See"
                        : ". See that the pieces of each partial stage are combined,")
                + " that no ties are left to chance, that it calls nothing like random(),"
                + " and that the output's format can hold the value.");
    }

    /** Steps through rows of text. */
    private final class Cursor implements AutoCloseable {
        private final DuckDbSession session = context.duckDb().session();
        private final ArrowReader rows;
        private int row = -1;

        Cursor(String select) {
            session.execute("SET SESSION preserve_insertion_order = true");
            rows = session.query(select, Math.min(BATCH_ROWS, tables.maxBatchRows()));
        }

        boolean next() throws IOException {
            if (++row < rows.getVectorSchemaRoot().getRowCount()) {
                return true;
            }
            row = 0;
            return rows.loadNextBatch();
        }

        @Nullable
        String text(int column) throws IOException {
            byte[] text = ((VarCharVector) rows.getVectorSchemaRoot().getVector(column)).get(row);
            return text == null ? null : new String(text, UTF_8);
        }

        @Override
        public void close() throws IOException {
            try (session) {
                rows.close();
            }
        }
    }
}
