package io.tailrace.jobs.internal.input;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDb;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A type that the user gave a column of CSV or JSON Lines.
 *
 * @param name DuckDB's own name for it
 */
public record TypeOverride(String name) {
    private static final String ADVICE =
            ": give --types one such as BIGINT, DECIMAL(38,0), DOUBLE, DATE, TIMESTAMP or VARCHAR.";
    private static final Pattern EXACT =
            Pattern.compile("U?(?:TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\\(\\d+,(\\d+)\\)");
    /** Arrow or Parquet would change these values, or hold them in a form that hashes unlike equal ones. */
    private static final Pattern NOT_KEPT =
            Pattern.compile("U?HUGEINT|BIGNUM|BIT|TIME WITH TIME ZONE|VARIANT|GEOMETRY.*");

    /** The given types, by column. A job with several tables may have one list of types for them all. */
    public static Map<Integer, TypeOverride> of(TableSource source, TableColumns columns) {
        Map<Integer, TypeOverride> given = new HashMap<>();
        source.csv().types().forEach((name, type) -> {
            if (columns.names().stream().anyMatch(name::equalsIgnoreCase)) {
                given.put(
                        ColumnNames.find(
                                columns.names(), name, source.input().first().location()),
                        of(name, type, source.context().duckDb()));
            }
        });
        return given;
    }

    /**
     * A test of a column's fields.
     *
     * @param rejects SQL for whether a field does not fit, over the positional names
     */
    public record Check(int column, String name, TypeOverride type, String rejects) {}

    /** A separate pass, so that every job refuses a field that does not fit before it has sent or printed a row. */
    public static void checkFit(List<Check> checks, List<Split> splits, SplitReads reads, DuckDb duckDb) {
        String mismatches = checks.stream()
                .map(check -> "min(" + SqlText.positional(check.column) + ") FILTER (" + check.rejects + ")")
                .collect(joining(", "));
        for (Split split : splits) {
            try (SplitReads.Read read = reads.open(split);
                    DuckDbSession session = duckDb.session()) {
                Iterator<String> fields = session.texts("SELECT " + mismatches + " FROM (" + read.sql() + ")")
                        .get(0)
                        .iterator();
                for (Check check : checks) {
                    String field = fields.next().replaceAll("\\R", " ");
                    if (!field.isEmpty()) {
                        throw JobException.refused("Column '" + check.name + "' of " + split.file() + " holds '"
                                + field + "', which does not fit " + check.type.name
                                + ": change --types, or name a missing value with --null.");
                    }
                }
            }
        }
    }

    /** Refuses what is no type, and a type whose values a job cannot keep. */
    private static TypeOverride of(String column, String type, DuckDb duckDb) {
        String unknown = "'" + type + "' is not a type for column '" + column + "'" + ADVICE;
        if (!type.matches("\\w+( \\w+)*( ?\\(\\d+(, ?\\d+)?\\))?")) {
            throw JobException.refused(unknown);
        }
        String name;
        try (DuckDbSession session = duckDb.session()) {
            name = session.texts("SELECT typeof(CAST(NULL AS " + type + "))")
                    .get(0)
                    .get(0);
        } catch (JobException e) {
            throw e.isRefusal() ? JobException.refused(unknown, e) : e;
        }
        if (NOT_KEPT.matcher(name).matches()) {
            throw JobException.refused("Column '" + column + "' cannot be kept as " + name + ADVICE);
        }
        return new TypeOverride(name);
    }

    public boolean isText() {
        return name.equals("VARCHAR");
    }

    /** SQL for whether a cast would reject the value, or would drop a fraction, a time of day or an offset. */
    public String rejects(String value) {
        Matcher exact = EXACT.matcher(name);
        String cast = "TRY_CAST(" + value + " AS " + name + ")";
        String rejected = cast + " IS NULL";
        String text = "CAST(" + value + " AS VARCHAR)";
        if (name.matches("DATE|TIMESTAMP(_\\w+)?")) {
            for (String finer : List.of("TIMESTAMP", "TIMESTAMP_NS")) {
                rejected += " OR TRY_CAST(" + text + " AS " + finer + ") <> TRY_CAST(CAST(" + cast + " AS VARCHAR) AS "
                        + finer + ")";
            }
            rejected += " OR regexp_matches(" + text + ", ':[\\d.]+ ?[+-][0:]*[1-9][\\d:]*$')";
        } else if (exact.matches()) {
            String scale = Objects.requireNonNullElse(exact.group(1), "0");
            rejected += " OR regexp_matches(" + text + ", '\\.\\d{" + scale + ",}[1-9]')";
            // A negative exponent makes a fraction that the digits after the point do not show.
            rejected += " OR (regexp_matches(" + text + ", '[eE]-') AND TRY_CAST(" + text + " AS DOUBLE) <> CAST(CAST("
                    + cast + " AS VARCHAR) AS DOUBLE))";
        }
        return value + " IS NOT NULL AND (" + rejected + ")";
    }
}
