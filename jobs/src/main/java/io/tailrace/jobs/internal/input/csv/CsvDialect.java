package io.tailrace.jobs.internal.input.csv;

import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.JobException;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * How a CSV file is laid out, as its first rows show. A guess that could cost a row is a refusal instead.
 *
 * @param delimiter what parts the fields
 * @param skipLines how many lines stand above the header, or above the first row if there is none
 * @param header whether there is one
 * @param names the columns' names
 */
record CsvDialect(char delimiter, long skipLines, boolean header, List<String> names) {
    private static final List<Character> DELIMITERS = List.of(',', ';', '\t', '|');
    private static final int SAMPLE_ROWS = 200;
    private static final Pattern EXCEL_HINT = Pattern.compile("\uFEFF?\"?sep=([^\\r\\n])\"?[\\r\\n]");
    private static final Pattern VALUE = Pattern.compile("[+-]?[.,]?\\d[\\d.,:/ TZ+-]*([eE][+-]?\\d+)?");

    /** @param complete whether the sample is the whole file, so that its last record is whole */
    static CsvDialect of(Path file, String sample, boolean complete, CsvOptions options) throws IOException {
        Matcher hint = EXCEL_HINT.matcher(sample);
        boolean hinted = hint.lookingAt();
        int skip = options.skipLines().orElse(hinted ? 1 : 0);
        char delimiter = options.delimiter().isPresent()
                ? options.delimiter().get()
                : hinted ? hint.group(1).charAt(0) : pickDelimiter(file, sample, complete, skip);
        List<CsvRecordReader.Row> rows = rows(sample, complete, delimiter, skip);
        boolean header = options.header().orElse(true);
        int first = 0;
        while (first < rows.size() && rows.get(first).isBlankLine()) {
            first++;
        }
        if (first == rows.size()) {
            throw JobException.refused(file + " has no row"
                    + (skip > 0 ? " after line " + skip + ": check --skip." : " with column names."));
        }
        if (header && options.skipLines().isEmpty()) {
            first = belowTitle(rows, first);
        }
        CsvRecordReader.Row top = rows.get(first);
        List<String> names = new ArrayList<>();
        for (String field : top.fields()) {
            String name = field == null ? "" : field.strip();
            if (options.header().isEmpty() && VALUE.matcher(name).matches()) {
                throw JobException.refused(
                        "Line " + top.line() + " of " + file + " may be column names or data, because it holds '" + name
                                + "': say which with --header or --no-header, or pass over lines above the header with --skip.");
            }
            names.add(header ? name : "column" + names.size());
        }
        return new CsvDialect(delimiter, top.line() - 1, header, names);
    }

    /** Passes over lines of one cell, and over any short lines that an empty one sets apart, if a full header follows. */
    private static int belowTitle(List<CsvRecordReader.Row> rows, int first) {
        int columns = commonestSize(rows);
        int header = first;
        boolean oneCellEach = true;
        for (int i = first; i < rows.size(); i++) {
            CsvRecordReader.Row row = rows.get(i);
            boolean setApart = i > first && rows.get(i - 1).filled() == 0;
            if (row.fields().size() == columns
                    && row.filled() >= 2
                    && row.width() >= columns - 1
                    && (oneCellEach || setApart)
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

    private static boolean precedesGap(List<CsvRecordReader.Row> rows, int from) {
        return rows.stream()
                .skip(from)
                .limit(10)
                .takeWhile(row -> row.width() < row.fields().size() || row.isBlankLine())
                .anyMatch(row -> row.filled() == 0);
    }

    private static boolean looksLikeNames(CsvRecordReader.Row row) {
        return row.fields().stream()
                .noneMatch(
                        field -> field != null && VALUE.matcher(field.strip()).matches());
    }

    /** The one under which the most rows agree on a number of fields greater than one. */
    private static char pickDelimiter(Path file, String sample, boolean complete, int skip) throws IOException {
        List<Character> best = new ArrayList<>();
        long bestScore = 0;
        for (char candidate : DELIMITERS) {
            List<CsvRecordReader.Row> rows = rows(sample, complete, candidate, skip);
            int size = commonestSize(rows);
            long score = size < 2
                    ? 0
                    : rows.stream()
                            .filter(row -> row.wellQuoted() && row.fields().size() == size)
                            .count();
            if (score > bestScore) {
                best.clear();
                bestScore = score;
            }
            if (score > 0 && score == bestScore) {
                best.add(candidate);
            }
        }
        if (best.size() > 1) {
            throw JobException.refused("The fields of " + file + " may be parted by " + show(best.get(0)) + " or by "
                    + show(best.get(1)) + ": say which with --delimiter.");
        }
        return best.isEmpty() ? ',' : best.get(0);
    }

    static String show(char delimiter) {
        return delimiter == '\t' ? "tabs" : "'" + delimiter + "'";
    }

    /** The greater, where two are as common. */
    private static int commonestSize(List<CsvRecordReader.Row> rows) {
        Map<Integer, Long> counts = rows.stream()
                .filter(row -> !row.isBlankLine())
                .collect(Collectors.groupingBy(row -> row.fields().size(), Collectors.counting()));
        return counts.entrySet().stream()
                .max(Map.Entry.<Integer, Long>comparingByValue().thenComparing(Map.Entry.comparingByKey()))
                .map(Map.Entry::getKey)
                .orElse(0);
    }

    private static List<CsvRecordReader.Row> rows(String sample, boolean complete, char delimiter, int skip)
            throws IOException {
        CsvRecordReader records = new CsvRecordReader(new StringReader(sample), delimiter, skip);
        List<CsvRecordReader.Row> rows = new ArrayList<>();
        for (CsvRecordReader.Row row = records.next(); row != null && rows.size() < SAMPLE_ROWS; row = records.next()) {
            rows.add(row);
        }
        return complete || rows.size() < 2 ? rows : rows.subList(0, rows.size() - 1);
    }
}
