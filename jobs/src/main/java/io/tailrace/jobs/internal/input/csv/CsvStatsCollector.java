package io.tailrace.jobs.internal.input.csv;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.csv.CsvColumnStats.Digits;
import io.tailrace.jobs.internal.input.csv.CsvColumnStats.Fields;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Reads every row of some CSV files, and collects the statistics from which column types are inferred. */
final class CsvStatsCollector {
    private static final int PREVIEW_ROWS = 1000;
    private static final int EXAMPLE_CHARS = 40;

    private static final String IP_ADDRESS = "(1?\\d?\\d|2[0-4]\\d|25[0-5])(\\.(1\\d\\d|2[0-4]\\d|25[0-5])){3}";

    /** DuckDB allocates vectors for each column that a statement reads, so a wider table is read in several passes. */
    private static final int MAX_COLUMNS_PER_PASS = 500;

    /** The significant digits of the number {@code v}. */
    private static final String DIGITS = "trim(regexp_replace(%s, '[eE].*|\\D', '', 'g'), '0')";

    private final Map<Integer, CsvColumnStats> stats = new HashMap<>();
    private final int width;
    private final CsvOptions options;
    private boolean previewed;

    /** @param width how many columns the files have */
    CsvStatsCollector(List<Integer> columns, int width, CsvOptions options) {
        columns.forEach(column -> stats.put(column, CsvColumnStats.NONE));
        this.width = width;
        this.options = options;
    }

    /** SQL for a field without the spaces around it, or null if it stands for a missing value. */
    static String value(String field, CsvOptions options) {
        String value = "nullif(trim(" + field + "), '')";
        return options.nullTexts().isEmpty() ? value : orNull(field, value, options);
    }

    static String orNull(String field, String value, CsvOptions options) {
        return "CASE WHEN trim(" + field + ") IN ("
                + options.nullTexts().stream().map(SqlText::literal).collect(joining(", ")) + ") THEN NULL ELSE "
                + value
                + " END";
    }

    /** Adds the rows of a SELECT of text columns under positional names, and returns their count. */
    long add(DuckDbSession session, String select, InputFile file, char delimiter) {
        // The first rows reveal most text columns, which then need no pattern matching.
        if (!previewed && !stats.isEmpty()) {
            previewed = true;
            long rows = collect(session, select + " LIMIT " + PREVIEW_ROWS, file, delimiter);
            if (rows < PREVIEW_ROWS) {
                return rows;
            }
        }
        return collect(session, select, file, delimiter);
    }

    Map<Integer, CsvColumnStats> stats() {
        return stats;
    }

    private long collect(DuckDbSession session, String select, InputFile file, char delimiter) {
        long rows = 0;
        for (int first = 0; first < width; first += MAX_COLUMNS_PER_PASS) {
            for (List<String> group :
                    session.texts(query(select, first, Math.min(width, first + MAX_COLUMNS_PER_PASS)))) {
                int column = Integer.parseInt(group.get(0));
                if (column < 0) {
                    rows = Long.parseLong(group.get(2));
                } else if (!group.get(1).isEmpty()) {
                    int[] numbers = group.subList(3, 8).stream()
                            .mapToInt(Integer::parseInt)
                            .toArray();
                    Fields fields = new Fields(
                            numbers[0] | Fields.delimitedBy(delimiter),
                            new Digits(numbers[1], numbers[2]),
                            new Digits(numbers[3], numbers[4]),
                            group.get(8).replaceAll("\\R", " "),
                            file.toString());
                    CsvFieldPattern pattern = CsvFieldPattern.ofCode(Integer.parseInt(group.get(1)));
                    stats.merge(column, new CsvColumnStats(Map.of(pattern, fields)), CsvColumnStats::plus);
                }
            }
        }
        return rows;
    }

    /**
     * Unpivots the columns, so that the patterns are compiled once however many columns there are. The extra column -1 counts
     * the rows. It also uses the columns that need no statistics, because DuckDB checks the encoding only of those it reads.
     */
    private String query(String select, int first, int end) {
        StringJoiner ids = new StringJoiner(", ", "[", "]").add("-1");
        StringJoiner others = new StringJoiner(", ", "CASE WHEN greatest(", ") < 0 THEN '' END").add("0");
        List<String> fields = new ArrayList<>();
        for (int column = first; column < end; column++) {
            if (isUndecided(column)) {
                ids.add(String.valueOf(column));
                fields.add(SqlText.positional(column));
            } else {
                others.add("strlen(" + SqlText.positional(column) + ")");
            }
        }
        fields.add(0, others.toString());
        return "SELECT id, pattern, count(*), " + aggregates() + " FROM (SELECT *, " + CsvFieldPattern.codeOf("v")
                + " AS pattern FROM (SELECT id, " + value("field", options) + " AS v FROM (SELECT unnest(" + ids
                + ") AS id, unnest(" + fields + ") AS field FROM (" + select + ")))) GROUP BY id, pattern, "
                + breaksDateFormat();
    }

    private boolean isUndecided(int column) {
        CsvColumnStats known = stats.get(column);
        return known != null
                && (!known.patterns().contains(CsvFieldPattern.TEXT)
                        || (options.dateFormat().isPresent() && !known.all().has(Fields.BREAKS_DATE_FORMAT)));
    }

    private String aggregates() {
        StringJoiner aggregates = new StringJoiner(", ");
        aggregates.add("bit_or("
                + String.join(
                        " | ",
                        flag("contains(v, ':')", Fields.HAS_CLOCK),
                        flag("starts_with(v, '-')", Fields.HAS_MINUS),
                        flag("contains(v, ',') AND contains(v, '.')", Fields.HAS_POINT_AND_COMMA),
                        flag(
                                "pattern = " + CsvFieldPattern.COMMA.code() + " AND NOT regexp_full_match(v, '"
                                        + IP_ADDRESS + "')",
                                Fields.NOT_IP_ADDRESS),
                        breaksDateFormat(),
                        exceedsDouble())
                + ")");
        for (String separator : List.of("'.'", "','")) {
            String position = "instr(v, " + separator + ")";
            aggregates.add("max(CASE WHEN " + position + " = 0 THEN strlen(v) ELSE " + position
                    + " - 1 END - CAST(v < '.' AS INTEGER))");
            aggregates.add("max(CASE WHEN " + position + " > 0 THEN length(v) - " + position + " ELSE 0 END)");
        }
        return aggregates
                .add("min(CASE WHEN strlen(v) > " + EXAMPLE_CHARS + " THEN left(v, " + EXAMPLE_CHARS + ") ELSE v END)")
                .toString();
    }

    private String breaksDateFormat() {
        return flag(
                options.dateFormat()
                        .map(format -> "try_strptime(v, " + SqlText.literal(format) + ") IS NULL")
                        .orElse("false"),
                Fields.BREAKS_DATE_FORMAT);
    }

    /** Programs print doubles with up to 17 digits. A longer number is one only if the nearest double has the same digits. */
    private static String exceedsDouble() {
        String digits = DIGITS.formatted("v");
        String nearest = "printf('%.' || least(strlen(" + digits
                + ") - 1, 60) || 'e', TRY_CAST(replace(v, ',', '.') AS DOUBLE))";
        return "CASE WHEN strlen(v) < 19 OR pattern > " + CsvFieldPattern.COMMA_EXPONENT.code() + " THEN 0 WHEN strlen("
                + digits + ") <= 17 THEN 0 WHEN " + DIGITS.formatted(nearest) + " = " + digits + " THEN 0 ELSE "
                + Fields.EXCEEDS_DOUBLE + " END";
    }

    private static String flag(String condition, int flag) {
        return "CASE WHEN " + condition + " THEN " + flag + " ELSE 0 END";
    }
}
