package io.tailrace.jobs.internal.sql.run;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A query of the user's, whose columns may share a name or have any name at all.
 *
 * @param from a FROM clause that has its columns under positional names
 */
record ResultQuery(RowSchema rowSchema, String from) {
    /** Binds the query, and reads no rows. */
    static ResultQuery of(DuckDbSession session, String query) {
        return of(session.describe(query), query);
    }

    static ResultQuery of(RowSchema rowSchema, String query) {
        String columns = IntStream.range(0, rowSchema.names().size())
                .mapToObj(SqlText::positional)
                .collect(joining(", "));
        return new ResultQuery(rowSchema, " FROM (" + query + "\n) AS result(" + columns + ")");
    }

    /** The same rows, in a table that every session can read. */
    ResultQuery materializeAs(DuckDbSession session, String table) {
        session.execute("CREATE OR REPLACE TABLE " + SqlText.identifier(table) + " AS " + select());
        return new ResultQuery(rowSchema, " FROM " + SqlText.identifier(table));
    }

    /** The same rows with an expression over the positional names for each column. The columns keep their names. */
    ResultQuery project(DuckDbSession session, List<String> values) {
        if (IntStream.range(0, values.size()).allMatch(i -> values.get(i).equals(SqlText.positional(i)))) {
            return this;
        }
        ResultQuery projected = of(session, "SELECT " + SqlText.positionally(values) + from);
        List<Field> named = rowSchema.schema().getFields();
        List<Field> fields = RowSchema.rename(
                projected.rowSchema.schema().getFields(),
                values.size(),
                i -> named.get(i).getName());
        return new ResultQuery(
                new RowSchema(new Schema(fields), rowSchema.names(), projected.rowSchema.sqlTypes()), projected.from);
    }

    long count(DuckDbSession session) {
        return Long.parseLong(session.texts("SELECT count(*)" + from).get(0).get(0));
    }

    String select() {
        return "SELECT *" + from;
    }

    String named() {
        List<String> names = SqlText.distinctNames(rowSchema.names());
        return select(column -> SqlText.positional(column) + " AS " + SqlText.identifier(names.get(column)));
    }

    /** Each value as DuckDB writes it. */
    String asText() {
        return select(column -> "CAST(" + SqlText.positional(column) + " AS VARCHAR)");
    }

    private String select(IntFunction<String> value) {
        return IntStream.range(0, rowSchema.names().size()).mapToObj(value).collect(joining(", ", "SELECT ", from));
    }
}
