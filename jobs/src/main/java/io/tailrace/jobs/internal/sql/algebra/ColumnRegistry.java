package io.tailrace.jobs.internal.sql.algebra;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/** Makes a plan's columns, and knows where each comes from. The plan has no types, so DuckDB is asked for those needed. */
public final class ColumnRegistry {
    private final DuckDbSession session;
    private final UniqueNames names = new UniqueNames();
    private final Map<RelColumn, RelExpression> definitions = new HashMap<>();
    private final Map<RelColumn, Stored> stored = new HashMap<>();
    private final Map<Stored, OptionalLong> statistics = new HashMap<>();
    private final Map<RelColumn, String> types = new HashMap<>();
    private final Map<RelColumn, Double> distinctValues = new HashMap<>();

    /** A column of a table, which each scan of that table gives a name of its own. */
    public record Stored(RelNode.Table table, int index) {}

    ColumnRegistry(DuckDbSession session) {
        this.session = session;
    }

    /** Keeps a name from every column, because it means something else in some expression. */
    void reserve(String name) {
        names.reserve(name);
    }

    /** A column that has the value, or at least the type, of an expression. */
    public RelColumn define(String hint, RelExpression value) {
        RelColumn column = new RelColumn(names.next(hint));
        definitions.put(column, value);
        return column;
    }

    /** A column of that type. */
    public RelColumn declare(String hint, String type) {
        RelColumn column = new RelColumn(names.next(hint));
        types.put(column, type);
        return column;
    }

    RelColumn ofTable(RelNode.Table table, int index) {
        RelColumn column =
                declare(table.columnNames().get(index), table.columnTypes().get(index));
        stored.put(column, new Stored(table, index));
        return column;
    }

    public SqlColumn typed(RelColumn column) {
        String type = types.get(column);
        if (type == null) {
            type = typeOf(requireNonNull(definitions.get(column)));
            types.put(column, type);
        }
        return new SqlColumn(column.name(), type);
    }

    public String typeOf(RelExpression value) {
        return value.column().isPresent()
                ? typed(value.column().get()).type()
                : describe("SELECT " + value, "", value.reads()).get(0).type();
    }

    /** The columns of a SELECT with no FROM, over the columns that it reads and then {@code joined}. */
    List<SqlColumn> describe(String select, String joined, Set<RelColumn> reads) {
        String row = reads.isEmpty()
                ? "SELECT 1"
                : SqlColumn.nulls(reads.stream().map(this::typed).toList());
        return SqlColumn.describe(session, select + " FROM (" + row + ")" + joined);
    }

    /** A guess at a value's size, which asks DuckDB nothing. */
    public int bytes(RelColumn column) {
        RelExpression definition = definitions.get(column);
        if (definition != null && definition.column().isPresent()) {
            return bytes(definition.column().get());
        }
        String type = types.getOrDefault(column, "");
        return type.equals("VARCHAR") || type.equals("BLOB") || type.contains("[") || type.contains("STRUCT") ? 32 : 8;
    }

    /** The table's column that this one is, or is a copy of. */
    public Optional<Stored> stored(RelColumn column) {
        return Optional.ofNullable(stored.get(column))
                .or(() -> Optional.ofNullable(definitions.get(column))
                        .flatMap(RelExpression::column)
                        .flatMap(this::stored));
    }

    /** The distinct values of such a column, as far as the table's files show them. */
    OptionalLong storedValues(RelColumn column) {
        return stored(column)
                .map(source -> statistics.computeIfAbsent(
                        source, unknown -> source.table().distinctValues().apply(source.index())))
                .orElse(OptionalLong.empty());
    }

    /** A guess at the most distinct values that a column has: the rows of the largest table that it comes from. */
    public double distinctValues(RelColumn column) {
        Double known = distinctValues.get(column);
        if (known == null) {
            Stored source = stored.get(column);
            RelExpression definition = definitions.get(column);
            known = source != null
                    ? Math.max(1, source.table().rows())
                    : definition == null ? Double.MAX_VALUE : distinctValues(definition);
            distinctValues.put(column, known);
        }
        return known;
    }

    public double distinctValues(RelExpression value) {
        return value.reads().stream().mapToDouble(this::distinctValues).max().orElse(Double.MAX_VALUE);
    }
}
