package io.tailrace.jobs.internal.input.csv;

import de.siegmar.fastcsv.writer.CsvWriter;
import de.siegmar.fastcsv.writer.LineDelimiter;
import de.siegmar.fastcsv.writer.QuoteStrategies;
import java.io.StringWriter;
import java.io.Writer;
import java.util.List;

/** Writes CSV as DuckDB does: a null is an empty field, and an empty string is quoted. */
public final class CsvWriters {
    private CsvWriters() {}

    /** The writer buffers, so the caller flushes or closes it. */
    public static CsvWriter to(Writer out) {
        return builder().quoteStrategy(QuoteStrategies.EMPTY).build(out);
    }

    /** A header line with no line end, in which an empty name is not quoted. */
    public static String header(List<String> names) {
        StringWriter line = new StringWriter();
        builder().bufferSize(0).build(line).writeRecord(names);
        return line.toString().substring(0, line.getBuffer().length() - 1);
    }

    private static CsvWriter.CsvWriterBuilder builder() {
        // FastCSV would quote a first field that starts with its default comment character.
        return CsvWriter.builder().lineDelimiter(LineDelimiter.LF).commentCharacter('\0');
    }
}
