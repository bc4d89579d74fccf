package io.tailrace.jobs.internal.sql.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import de.siegmar.fastcsv.writer.CsvWriter;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.csv.CsvWriters;
import io.tailrace.jobs.internal.worker.ProgressTracker;
import java.io.CharArrayWriter;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Reader;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Prints columns of text as CSV. */
final class CsvPrinter {
    private final Writer out;
    private final ProgressTracker progress;
    private final CharArrayWriter lines = new CharArrayWriter();
    private final CsvWriter csv = CsvWriters.to(lines);

    CsvPrinter(Writer out, ProgressTracker progress) {
        this.out = out;
        this.progress = progress;
    }

    /** The header waits for the first rows, so that a job which fails before them prints nothing. */
    void print(List<String> names, ArrowReader rows) throws IOException {
        csv.writeRecord(names);
        while (rows.loadNextBatch()) {
            VectorSchemaRoot batch = rows.getVectorSchemaRoot();
            for (int row = 0; row < batch.getRowCount(); row++) {
                CsvWriter.CsvWriterRecord line = csv.writeRecord();
                for (int column = 0; column < names.size(); column++) {
                    byte[] text = ((VarCharVector) batch.getVector(column)).get(row);
                    line.writeField(text == null ? null : new String(text, UTF_8));
                }
                line.endRecord();
            }
            flush();
            progress.wrote(batch.getRowCount());
        }
        flush();
    }

    /** Passes on what another printer has written to a file in UTF-8. */
    void printFile(Path file, Runnable keepAlive) throws IOException {
        char[] buffer = new char[1 << 16];
        try (Reader in = Files.newBufferedReader(file)) {
            for (int count; (count = in.read(buffer)) >= 0; keepAlive.run()) {
                lines.write(buffer, 0, count);
                flush();
            }
        }
    }

    private void flush() {
        try {
            csv.flush();
            lines.writeTo(out);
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
