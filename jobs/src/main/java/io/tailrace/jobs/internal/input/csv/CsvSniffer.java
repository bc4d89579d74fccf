package io.tailrace.jobs.internal.input.csv;

import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.csv.CsvRecordReader.Row;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Detects a CSV file's dialect from its first rows. It refuses the file where a wrong guess could lose a row.
 *
 * @param complete whether the sample is all that will be read, so that its last record counts
 */
record CsvSniffer(String file, String sample, boolean complete, CsvOptions options) {
    private static final List<Character> DELIMITERS = List.of(',', ';', '\t', '|');
    private static final int MAX_ROWS = 200;
    private static final int MAX_INVALID_ROWS = 20;
    private static final Pattern EXCEL_HINT = Pattern.compile("\uFEFF?\"?sep=([^\\r\\n])\"?[\\r\\n]");
    private static final Pattern VALUE = Pattern.compile("[+-]?[.,]?\\d[\\d.,:/ TZ+-]*([eE][+-]?\\d+)?");

    /** Returns empty if the rows are so long that a larger sample is needed. */
    Optional<CsvDialect> detect() throws IOException {
        Matcher hint = EXCEL_HINT.matcher(sample);
        boolean hinted = hint.lookingAt() && !hint.group(1).equals("\"");
        int skip = options.skipLines().orElse(hinted ? 1 : 0);
        List<Character> candidates = options.delimiter()
                .map(List::of)
                .orElse(hinted ? List.of(hint.group(1).charAt(0)) : DELIMITERS);
        Map<Character, List<Row>> parses = new LinkedHashMap<>();
        for (char candidate : candidates) {
            if (parses.isEmpty() || sample.indexOf(candidate) >= 0) {
                parses.put(candidate, rows(candidate, skip));
            }
        }
        if (!complete && parses.values().stream().anyMatch(rows -> rows.size() < 2)) {
            return Optional.empty();
        }
        char delimiter = pickDelimiter(parses);
        return Optional.of(dialect(delimiter, parses.getOrDefault(delimiter, List.of()), skip));
    }

    private CsvDialect dialect(char delimiter, List<Row> rows, int skip) {
        boolean header = options.header().orElse(true);
        int first = (int) rows.stream().takeWhile(Row::isBlankLine).count();
        if (first == rows.size()) {
            throw JobException.refused(file + " has no row"
                    + (skip > 0 ? " after line " + skip + ": check --skip." : " with column names."));
        }
        Row top = rows.get(header && options.skipLines().isEmpty() ? findHeader(rows, first) : first);
        CsvNormalizer.checkValid(top, file);
        List<String> names = new ArrayList<>();
        for (String field : top.fields()) {
            String name = field == null ? "" : field.strip();
            if (options.header().isEmpty() && VALUE.matcher(name).matches()) {
                throw JobException.refused(
                        "Line " + top.line() + " of " + file + " may be column names or data, because it holds '" + name
                                + "': say which with --header or --no-header, or skip lines above the header with --skip.");
            }
            names.add(header ? name : "column" + names.size());
        }
        return new CsvDialect(delimiter, top.line() - 1, header, names);
    }

    /** Skips a title if a full header follows it: lines of one cell, or any short lines before an empty one. */
    private static int findHeader(List<Row> rows, int first) {
        int columns = modalFieldCount(rows);
        int header = first;
        boolean oneCellEach = true;
        for (int i = first; i < rows.size(); i++) {
            Row row = rows.get(i);
            boolean afterGap = i > first && rows.get(i - 1).filled() == 0;
            if (row.fields().size() == columns
                    && row.filled() >= 2
                    && row.width() >= columns - 1
                    && (oneCellEach || afterGap)
                    && looksLikeNames(row)) {
                header = i;
                break;
            }
            if (row.width() >= columns) {
                break;
            }
            // Under a header that ends in empty names, a first row of text must not be taken for the header.
            if (row.fields().size() == columns && (row.width() > 1 || columns == 2) && !precedesGap(rows, i)) {
                break;
            }
            oneCellEach &= row.width() <= 1 || row.fields().size() < columns / 2 + 1;
        }
        return header;
    }

    private static boolean precedesGap(List<Row> rows, int from) {
        return rows.stream()
                .skip(from)
                .limit(10)
                .takeWhile(row -> row.width() < row.fields().size() || row.isBlankLine())
                .anyMatch(row -> row.filled() == 0);
    }

    private static boolean looksLikeNames(Row row) {
        return row.fields().stream()
                .noneMatch(
                        field -> field != null && VALUE.matcher(field.strip()).matches());
    }

    /** Picks the delimiter under which the most lines are in rows with the same number of fields, which is over one. */
    private char pickDelimiter(Map<Character, List<Row>> parses) {
        List<Character> best = new ArrayList<>();
        long bestScore = 0;
        for (Map.Entry<Character, List<Row>> parse : parses.entrySet()) {
            List<Row> rows = parse.getValue();
            int size = modalFieldCount(rows);
            long score = rows.stream()
                    .filter(row -> size > 1 && row.isValid() && row.fields().size() == size)
                    .mapToLong(CsvSniffer::lineCount)
                    .sum();
            if (score > bestScore) {
                best.clear();
                bestScore = score;
            }
            if (score == bestScore) {
                best.add(parse.getKey());
            }
        }
        if (bestScore > 0 && best.size() > 1) {
            throw JobException.refused(
                    "The fields of " + file + " may be separated by " + CsvDialect.describe(best.get(0)) + " or by "
                            + CsvDialect.describe(best.get(1)) + ": say which with --delimiter.");
        }
        return best.get(0);
    }

    private static long lineCount(Row row) {
        return 1
                + row.fields().stream()
                        .mapToLong(field -> field == null || field.indexOf('\n') < 0
                                ? 0
                                : field.chars().filter(c -> c == '\n').count())
                        .sum();
    }

    /** The most common number of fields, or the greater of two that are equally common. */
    private static int modalFieldCount(List<Row> rows) {
        Map<Integer, Long> counts = rows.stream()
                .filter(row -> row.isValid() && !row.isBlankLine())
                .collect(Collectors.groupingBy(row -> row.fields().size(), Collectors.counting()));
        return counts.entrySet().stream()
                .max(Map.Entry.<Integer, Long>comparingByValue().thenComparing(Map.Entry.comparingByKey()))
                .map(Map.Entry::getKey)
                .orElse(0);
    }

    /** The escape style that is used here only serves to find the header. {@link CsvFile#inspect} decides it for the rows. */
    private List<Row> rows(char delimiter, int skip) throws IOException {
        List<Row> rows = rows(delimiter, skip, EscapeStyle.of(options.escape().orElse('"')));
        if (options.escape().isEmpty() && !rows.stream().allMatch(Row::isValid) && sample.contains("\\\"")) {
            List<Row> escaped = rows(delimiter, skip, EscapeStyle.BACKSLASH);
            return escaped.stream().allMatch(Row::isValid) ? escaped : rows;
        }
        return rows;
    }

    private List<Row> rows(char delimiter, int skip, EscapeStyle escapes) throws IOException {
        List<Row> rows = new ArrayList<>();
        CsvRecordReader records = new CsvRecordReader(new StringReader(sample), delimiter, skip, escapes);
        int invalid = 0;
        for (Row row; rows.size() < MAX_ROWS && invalid < MAX_INVALID_ROWS && (row = records.next()) != null; ) {
            rows.add(row);
            if (!row.isValid() && records.atEnd()) {
                break;
            }
            if (!row.isValid()) {
                invalid++;
                records = new CsvRecordReader(new StringReader(sample), delimiter, row.line(), escapes);
            }
        }
        return complete || rows.isEmpty() ? rows : rows.subList(0, rows.size() - 1);
    }
}
