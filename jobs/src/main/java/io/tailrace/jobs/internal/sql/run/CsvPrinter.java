package io.tailrace.jobs.internal.sql.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.worker.ProgressTracker;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.List;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** Prints columns of text as CSV. As in DuckDB's files, a null is an empty field, and an empty text is in quotes. */
final class CsvPrinter {
    private final Writer out;
    private final ProgressTracker progress;
    private final ByteArrayOutputStream lines = new ByteArrayOutputStream();

    CsvPrinter(Writer out, ProgressTracker progress) {
        this.out = out;
        this.progress = progress;
    }

    /** The header waits for the first rows, so that a job which fails before them prints nothing. */
    void print(List<String> names, ArrowReader rows) throws IOException {
        for (int column = 0; column < names.size(); column++) {
            field(names.get(column).getBytes(UTF_8), column == names.size() - 1);
        }
        while (rows.loadNextBatch()) {
            VectorSchemaRoot batch = rows.getVectorSchemaRoot();
            for (int row = 0; row < batch.getRowCount(); row++) {
                for (int column = 0; column < names.size(); column++) {
                    field(((VarCharVector) batch.getVector(column)).get(row), column == names.size() - 1);
                }
            }
            flush();
            progress.wrote(batch.getRowCount());
        }
        flush();
    }

    private void field(byte @Nullable [] text, boolean last) {
        if (text != null && needsQuotes(text)) {
            lines.write('"');
            for (byte next : text) {
                if (next == '"') {
                    lines.write('"');
                }
                lines.write(next);
            }
            lines.write('"');
        } else if (text != null) {
            lines.writeBytes(text);
        }
        lines.write(last ? '\n' : ',');
    }

    private static boolean needsQuotes(byte[] text) {
        for (byte next : text) {
            if (next == ',' || next == '"' || next == '\n' || next == '\r') {
                return true;
            }
        }
        return text.length == 0;
    }

    private void flush() {
        try {
            out.write(lines.toString(UTF_8));
            out.flush();
            if (out instanceof PrintWriter printer && printer.checkError()) {
                throw new IOException("the output is closed or full");
            }
            lines.reset();
        } catch (IOException e) {
            throw JobException.failed("Cannot print the result (" + JobErrors.reason(e) + ").", e);
        }
    }
}
