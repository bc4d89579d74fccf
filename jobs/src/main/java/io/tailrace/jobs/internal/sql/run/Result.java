package io.tailrace.jobs.internal.sql.run;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.Layout;
import io.tailrace.jobs.internal.duckdb.Session;
import io.tailrace.jobs.internal.duckdb.Sql;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * A query of the user's, whose columns may share a name or have any name at all.
 *
 * @param from a FROM clause that has its columns under positional names
 */
record Result(Layout layout, String from) {
    /** Binds the query, and reads no rows. */
    static Result of(Session session, String query) {
        Layout layout = session.describe(query);
        String columns = IntStream.range(0, layout.names().size())
                .mapToObj(Sql::positional)
                .collect(joining(", "));
        return new Result(layout, " FROM (" + query + "\n) AS result(" + columns + ")");
    }

    /** The same rows, in a table that every session can read. */
    Result storedAs(Session session, String table) {
        session.execute("CREATE TABLE " + Sql.identifier(table) + " AS " + select());
        return new Result(layout, " FROM " + Sql.identifier(table));
    }

    String select() {
        return "SELECT *" + from;
    }

    String named() {
        List<String> names = Sql.distinctNames(layout.names());
        return select(column -> Sql.positional(column) + " AS " + Sql.identifier(names.get(column)));
    }

    /** Each value as DuckDB writes it. */
    String asText() {
        return select(column -> "CAST(" + Sql.positional(column) + " AS VARCHAR)");
    }

    private String select(IntFunction<String> value) {
        return IntStream.range(0, layout.names().size()).mapToObj(value).collect(joining(", ", "SELECT ", from));
    }
}
