package io.tailrace.jobs.internal.input.csv;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.JobException;
import java.io.IOException;
import java.io.Reader;
import java.io.Writer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Writes a file's rows again as plain CSV with no header, or refuses the first line that does not fit. */
final class CsvNormalizer {
    private static final int MAX_BYTES_PER_CHAR = 3;

    private final Path source;
    private final CsvDialect dialect;
    private final Writer out;

    CsvNormalizer(Path source, CsvDialect dialect, Writer out) {
        this.source = source;
        this.dialect = dialect;
        this.out = out;
    }

    /** Returns a bound on the bytes in one line of the copy. */
    long write(Reader in, Runnable checkNotCancelled) throws IOException {
        CsvRecordReader records = new CsvRecordReader(in, dialect.delimiter(), dialect.skipLines());
        int columns = dialect.names().size();
        long longest = 0;
        boolean header = dialect.header();
        for (CsvRecordReader.Row row = records.next(); row != null; row = records.next()) {
            checkNotCancelled.run();
            // In a file of one column, an empty line is how a null is written.
            if (columns > 1 && row.isBlankLine()) {
                continue;
            }
            check(row, columns);
            if (!header) {
                String line = row.fields().stream()
                        .limit(columns)
                        .map(CsvNormalizer::quoted)
                        .collect(joining(",", "", "\n"));
                longest = Math.max(longest, line.length());
                out.write(line);
            }
            header = false;
        }
        return longest * MAX_BYTES_PER_CHAR;
    }

    private void check(CsvRecordReader.Row row, int columns) {
        String line = "Line " + row.line() + " of " + source;
        if (!row.wellQuoted()) {
            throw JobException.refused(line
                    + " has a quoted field that does not end in a quote: close it, and double each quote inside it.");
        }
        int fields = row.fields().size();
        if (fields < columns || row.width() > columns) {
            throw JobException.refused(line + " has " + fields + (fields == 1 ? " field" : " fields") + " parted by "
                    + CsvDialect.show(dialect.delimiter()) + ", but line " + (dialect.skipLines() + 1) + " has "
                    + columns
                    + ": mend the line, or check --delimiter and --skip.");
        }
    }

    private static String quoted(@Nullable String field) {
        return field == null ? "" : '"' + field.replace("\"", "\"\"") + '"';
    }
}
