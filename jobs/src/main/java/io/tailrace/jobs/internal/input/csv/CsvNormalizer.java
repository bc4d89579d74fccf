package io.tailrace.jobs.internal.input.csv;

import de.siegmar.fastcsv.writer.CsvWriter;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.csv.CsvRecordReader.Defect;
import io.tailrace.jobs.internal.input.csv.CsvRecordReader.Row;
import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Rewrites a file's rows as RFC 4180 with no header, or refuses the first line that does not fit. */
record CsvNormalizer(Object source, CsvDialect dialect, EscapeStyle escapes) {
    /** How many rows the copy has, and an upper bound on the UTF-8 bytes of one. */
    record Written(long rows, long maxLineBytes) {}

    Written write(Reader in, Writer out) throws IOException {
        CsvRecordReader records = new CsvRecordReader(in, dialect.delimiter(), dialect.skipLines(), escapes);
        int columns = dialect.names().size();
        long rows = 0;
        long maxLineBytes = 0;
        boolean header = dialect.header();
        try (CsvWriter copy = CsvWriters.to(out)) {
            for (Row row = records.next(); row != null; row = records.next()) {
                // In a file of one column, an empty line is how a null is written.
                if (columns > 1 && row.isBlankLine()) {
                    continue;
                }
                check(row, columns);
                if (!header) {
                    List<@Nullable String> fields = row.fields().subList(0, columns);
                    copy.writeRecord(fields);
                    rows++;
                    maxLineBytes = Math.max(maxLineBytes, maxBytes(fields));
                }
                header = false;
            }
        } catch (UncheckedIOException e) {
            throw e.getCause();
        }
        return new Written(rows, maxLineBytes);
    }

    /** Refuses a record that could not be parsed. */
    static void checkValid(Row row, Object file) {
        if (row.defect() == Defect.TOO_LONG) {
            throw JobException.refused("Line " + row.line() + " of " + file + " starts a row that is over the limit of "
                    + (CsvRecordReader.MAX_RECORD_CHARS >> 20)
                    + " MiB: check that its quotes are closed, or use Parquet.");
        }
        if (row.defect() == Defect.BAD_QUOTES) {
            throw JobException.refused("Line " + row.line() + " of " + file
                    + " has a quoted field that does not end in a quote: close it, and double each quote inside it"
                    + " or give --escape.");
        }
    }

    private void check(Row row, int columns) {
        checkValid(row, source);
        int fields = row.fields().size();
        if (fields < columns || row.width() > columns) {
            throw JobException.refused("Line " + row.line() + " of " + source + " has " + fields
                    + (fields == 1 ? " field" : " fields") + " separated by " + CsvDialect.describe(dialect.delimiter())
                    + ", but line " + (dialect.skipLines() + 1) + " has " + columns
                    + ": fix the line, or check --delimiter and --skip.");
        }
    }

    private static long maxBytes(List<@Nullable String> fields) {
        long bytes = 3L * fields.size();
        for (String field : fields) {
            for (int i = 0; field != null && i < field.length(); i++) {
                bytes += field.charAt(i) < 0x80 && field.charAt(i) != '"' ? 1 : 3;
            }
        }
        return bytes;
    }
}
