package io.tailrace.jobs.internal.sql.analysis;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A column's name, and its type as DuckDB writes it. */
@JsonAutoDetect(isGetterVisibility = JsonAutoDetect.Visibility.NONE)
public record SqlColumn(String name, String type) {
    private static final Pattern EXACT =
            Pattern.compile("U?(TINYINT|SMALLINT|INTEGER|BIGINT)|HUGEINT|DECIMAL\\(\\d+,\\d+\\)");
    private static final Pattern SORTS_AS_IN_ARROW =
            Pattern.compile("FLOAT|DOUBLE|BOOLEAN|VARCHAR|BLOB|UUID|DATE|TIME(_NS)?|TIMESTAMP.*[A-Z]|TIMESTAMP");

    /** Types in which values that DuckDB compares as equal can differ in their bytes. */
    private static final String NOT_HASHABLE = "INTERVAL|TIME WITH TIME ZONE|VARIANT|GEOMETRY.*|MAP|UNION";

    private static final String SENT_AS_TEXT = "(?s)ENUM.*|TIME WITH TIME ZONE|INTERVAL|BIT|BIGNUM|UHUGEINT";

    public static List<SqlColumn> of(RowSchema rowSchema) {
        return IntStream.range(0, rowSchema.names().size())
                .mapToObj(i -> new SqlColumn(rowSchema.names().get(i), rowSchema.typeOf(i)))
                .toList();
    }

    public static List<SqlColumn> describe(DuckDbSession session, String select) {
        return session.texts("DESCRIBE " + select).stream()
                .map(row -> new SqlColumn(row.get(0), row.get(1)))
                .toList();
    }

    /** See {@link RowSchema#ofCommonTypes}. Empty too if names repeat, since DuckDB has its own way to tell those apart. */
    public static Optional<RowSchema> commonSchema(List<SqlColumn> columns) {
        List<String> names = columns.stream().map(SqlColumn::name).toList();
        return RowSchema.ofCommonTypes(
                        names, columns.stream().map(SqlColumn::type).toList())
                .filter(schema -> SqlText.distinctNames(names).equals(names));
    }

    /** A SELECT that has these columns and no rows. */
    public static String noRows(List<SqlColumn> columns) {
        return nulls(columns) + " WHERE false";
    }

    /** What follows a table's name in CREATE TABLE. A list takes less planning than a SELECT, but has no type for NULL. */
    public static String emptyTable(List<SqlColumn> columns) {
        return columns.stream().anyMatch(column -> column.type.contains("\"NULL\""))
                ? "AS " + noRows(columns)
                : columns.stream()
                        .map(column -> SqlText.identifier(column.name) + " " + column.type)
                        .collect(Collectors.joining(", ", "(", ")"));
    }

    /** A SELECT that has these columns and one row of nulls. */
    public static String nulls(List<SqlColumn> columns) {
        return columns.stream()
                .map(column -> "CAST(NULL AS " + column.type + ") AS " + SqlText.identifier(column.name))
                .collect(Collectors.joining(", ", "SELECT ", ""));
    }

    /** Equal for columns whose equal values hash alike, and empty if equal values of this one may not. */
    public Optional<String> hashKind() {
        if (EXACT.matcher(type).matches()) {
            return Optional.of("exact number");
        } else if (type.equals("FLOAT")) {
            return Optional.of("DOUBLE");
        }
        return holds(NOT_HASHABLE) ? Optional.empty() : Optional.of(type);
    }

    /** Whether equal values of the two columns are sure to have one hash. */
    public boolean hashesLike(SqlColumn other) {
        return hashKind().isPresent() && hashKind().equals(other.hashKind());
    }

    /** Whether an exchange orders the column's values as DuckDB does. */
    public boolean isMergeable() {
        return EXACT.matcher(type).matches() || SORTS_AS_IN_ARROW.matcher(type).matches();
    }

    /** Whether sums of the column, or of anything within it, depend on the order of their terms. */
    public boolean isApproximate() {
        return holds("FLOAT|DOUBLE");
    }

    /** The select-list item that sends the column through an exchange. Types that Arrow would not keep are cast to text. */
    public String exchangeExpression() {
        String sent = replaceTypes(SENT_AS_TEXT, "VARCHAR").type;
        String column = SqlText.identifier(name);
        return sent.equals(type) ? column : "CAST(" + column + " AS " + sent + ") AS " + column;
    }

    /** Whether the name of the type, or of one within it, matches a regular expression. */
    public boolean holds(String types) {
        return holds(DuckDbType.parse(type), types);
    }

    private static boolean holds(DuckDbType type, String types) {
        return type.name().matches(types) || type.children().stream().anyMatch(child -> holds(child, types));
    }

    /** The column with another scalar type for each one, at any depth, that matches a regular expression. */
    public SqlColumn replaceTypes(String types, String replacement) {
        return holds(types)
                ? new SqlColumn(
                        name,
                        replace(DuckDbType.parse(type), types, replacement).toString())
                : this;
    }

    private static DuckDbType replace(DuckDbType type, String types, String replacement) {
        return new DuckDbType(
                type.name().matches(types) ? replacement : type.name(),
                type.labels(),
                type.children().stream()
                        .map(child -> replace(child, types, replacement))
                        .toList());
    }

    @Override
    public String toString() {
        return name + " " + type;
    }
}
