package io.tailrace.jobs.internal.input.csv;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Reads every row of some CSV files, and gathers the evidence for some of their columns' types. */
public final class CsvStatsCollector {
    private static final int GLANCE_ROWS = 1000;
    private static final int EXAMPLE_CHARS = 40;
    private static final int VALUES_PER_COLUMN = 7;

    private final Map<Integer, CsvColumnStats> evidence = new LinkedHashMap<>();
    private final int width;
    private final CsvOptions options;
    private boolean glanced;

    /** @param width how many columns the files have */
    public CsvStatsCollector(List<Integer> columns, int width, CsvOptions options) {
        columns.forEach(column -> evidence.put(column, CsvColumnStats.NONE));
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

    /** Adds the rows of a SELECT of text columns under positional names, and returns how many they are. */
    public long add(DuckDbSession session, String select) {
        // Most text columns show it at once, and then need no closer look.
        if (!glanced && !evidence.isEmpty()) {
            glanced = true;
            long rows = gather(session, select + " LIMIT " + GLANCE_ROWS);
            if (rows < GLANCE_ROWS) {
                return rows;
            }
        }
        return gather(session, select);
    }

    public List<CsvColumnStats> evidence() {
        return List.copyOf(evidence.values());
    }

    private long gather(DuckDbSession session, String select) {
        List<Integer> open = evidence.keySet().stream().filter(this::isOpen).toList();
        List<String> values = new ArrayList<>(List.of("*"));
        List<String> bits = new ArrayList<>(List.of("*"));
        List<String> totals = new ArrayList<>(List.of("count(*)"));
        for (int column : open) {
            String value = "v" + column;
            values.add(value(SqlText.positional(column), options) + " AS " + value);
            bits.add(CsvFieldPattern.bitOf(value) + " AS b" + column);
            totals.addAll(totals(value, "b" + column));
        }
        // DuckDB checks the encoding only of the columns that it is asked for.
        IntStream.range(0, width).forEach(column -> totals.add("max(strlen(" + SqlText.positional(column) + "))"));
        List<String> row = session.texts(
                        "SELECT " + String.join(", ", totals) + " FROM (SELECT " + String.join(", ", bits)
                                + " FROM (SELECT " + String.join(", ", values) + " FROM (" + select + ")))")
                .get(0);
        for (int i = 0; i < open.size(); i++) {
            int start = 1 + i * VALUES_PER_COLUMN;
            evidence.merge(
                    open.get(i),
                    CsvColumnStats.of(row.subList(start, start + VALUES_PER_COLUMN)),
                    CsvColumnStats::plus);
        }
        return Long.parseLong(row.get(0));
    }

    private boolean isOpen(int column) {
        CsvColumnStats known = requireNonNull(evidence.get(column));
        return !known.has(CsvFieldPattern.TEXT.bit())
                || (options.dateFormat().isPresent() && !known.has(CsvColumnStats.BREAKS_DATE_FORMAT));
    }

    private List<String> totals(String value, String bit) {
        String flags =
                bit + " | CASE WHEN contains(" + value + ", ':') THEN " + CsvColumnStats.HAS_CLOCK + " ELSE 0 END"
                        + options.dateFormat()
                                .map(format -> " | CASE WHEN " + value + " IS NOT NULL AND try_strptime(" + value + ", "
                                        + SqlText.literal(format) + ") IS NULL THEN "
                                        + CsvColumnStats.BREAKS_DATE_FORMAT + " ELSE 0 END")
                                .orElse("");
        List<String> totals = new ArrayList<>(List.of("coalesce(bit_or(" + flags + "), 0)"));
        for (String separator : List.of("'.'", "','")) {
            String place = "instr(" + value + ", " + separator + ")";
            totals.add("coalesce(max(CASE WHEN " + place + " = 0 THEN strlen(" + value + ") ELSE " + place
                    + " - 1 END - CAST(" + value + " < '.' AS INTEGER)), 0)");
            totals.add("coalesce(max(CASE WHEN " + place + " > 0 THEN length(" + value + ") - " + place + " END), 0)");
        }
        totals.add("left(min(" + value + ") FILTER (" + bit + " > " + CsvFieldPattern.LONG_INTEGER.bit() + "), "
                + EXAMPLE_CHARS + ")");
        totals.add("left(min(" + value + ") FILTER (" + bit + " = " + CsvFieldPattern.TEXT.bit() + "), " + EXAMPLE_CHARS
                + ")");
        return totals;
    }
}
