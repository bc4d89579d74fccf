package io.tailrace.jobs.internal.input.csv;

import java.util.List;

/**
 * How a CSV file is laid out.
 *
 * @param delimiter what separates the fields
 * @param skipLines how many lines precede the header, or the first row if there is no header
 * @param header whether there is one
 * @param names the column names
 */
record CsvDialect(char delimiter, long skipLines, boolean header, List<String> names) {
    static String describe(char delimiter) {
        return delimiter == '\t' ? "tabs" : "'" + delimiter + "'";
    }
}
