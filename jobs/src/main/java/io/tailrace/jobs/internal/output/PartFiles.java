package io.tailrace.jobs.internal.output;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.Budget;
import io.tailrace.jobs.internal.Failures;
import io.tailrace.jobs.internal.ForwardingReader;
import io.tailrace.jobs.internal.Layout;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.duckdb.Session;
import io.tailrace.jobs.internal.ipc.IpcWriter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** Writes a result's files into its hidden folder. Thread-safe: different files may be written side by side. */
public final class PartFiles {
    private static final int MOST_FILES = 100_000;
    private static final int LEAST_GROUP_ROWS = 2048;
    private static final int MOST_GROUP_ROWS = 122_880;
    private static final long MOST_GROUP_BYTES = 128 << 20;

    private final Workspace workspace;
    private final Destination destination;
    private final Path folder;
    private final Layout layout;
    private final int files;
    private final @Nullable CopyStatement copy;
    private final Queue<String> written = new ConcurrentLinkedQueue<>();
    private volatile int atOnce = 1;
    private volatile long rowBytes = 1;

    PartFiles(Workspace workspace, Destination destination, Path folder, Layout layout, int files) {
        this.workspace = workspace;
        this.destination = destination;
        this.folder = folder;
        this.layout = layout.visible();
        this.files = files;
        this.copy = destination.format().isArrow() ? null : new CopyStatement(destination, this.layout, workspace);
    }

    public static void checkCount(int files) {
        if (files < 1 || files > MOST_FILES) {
            throw new IllegalArgumentException(
                    "The number of partitions must be from 1 to " + MOST_FILES + ", not " + files + ".");
        }
    }

    /** Says how many files this worker will have open at a time, so that their row groups fit its memory together. */
    public void expectAtOnce(int files) {
        atOnce = Math.max(1, files);
    }

    /** Shows how much memory a row takes, so that row groups written in order fit this worker's. */
    public void expectRowsLike(VectorSchemaRoot sample) {
        long bytes = sample.getFieldVectors().stream()
                .mapToLong(FieldVector::getBufferSize)
                .sum();
        rowBytes = Math.max(1, bytes / Math.max(1, sample.getRowCount()));
    }

    /** Writes a file from rows in the result's layout, and closes the reader. */
    public void write(int file, ArrowReader rows) throws IOException {
        if (copy == null) {
            try (rows;
                    IpcWriter writer = openIpc(file)) {
                while (rows.loadNextBatch()) {
                    writer.write(rows.getVectorSchemaRoot(), rows);
                }
                writer.finish();
            }
            return;
        }
        ArrowReader counted = ForwardingReader.counting(rows, workspace.allocator(), workspace.progress()::wrote);
        try (Session session = workspace.duckDb().session()) {
            wrote(file, copy.run(session, session.register(counted, layout), path(file), rowGroups()));
        }
    }

    /** Writes a file from a SELECT that has the result's layout, and returns how many rows that gave. */
    @CanIgnoreReturnValue
    public long write(int file, Session session, String select) throws IOException {
        if (copy == null) {
            AtomicLong rows = new AtomicLong();
            write(file, ForwardingReader.counting(session.query(select), workspace.allocator(), rows::addAndGet));
            return rows.get();
        }
        long rows = copy.run(session, select, path(file), rowGroups());
        workspace.progress().wrote(rows);
        wrote(file, rows);
        return rows;
    }

    /** Starts a file of an Arrow result, for a caller that pushes batches. It counts once it is finished. */
    public IpcWriter openIpc(int file) {
        return new IpcWriter(
                path(file),
                destination.format(),
                destination.codec(),
                layout.schema(),
                workspace.allocator(),
                new IpcWriter.Listener() {
                    @Override
                    public void wrote(int rows) {
                        workspace.progress().wrote(rows);
                    }

                    @Override
                    public void finished(long rows) {
                        PartFiles.this.wrote(file, rows);
                    }

                    @Override
                    public JobException failed(IOException cause) {
                        return cannotWrite(destination, cause);
                    }
                });
    }

    static JobException cannotWrite(Destination destination, Exception cause) {
        String reason = Failures.reason(cause).replaceFirst("^IO Error: .*\": ", "");
        reason = reason.replaceFirst("\",\"errno\".*", "");
        return JobException.failed(
                "Cannot write the result for " + destination.named() + " (" + reason
                        + "): make room there or choose another --out.",
                cause);
    }

    /** DuckDB cuts row groups by bytes only where it need not keep the order, and where it must, it holds several. */
    private String rowGroups() {
        Budget budget = workspace.budget();
        if (workspace.duckDb().keepsOrder()) {
            long rows = budget.duckDbBytes() / budget.threads() / 12 / rowBytes;
            return "ROW_GROUP_SIZE " + Math.max(LEAST_GROUP_ROWS, Math.min(MOST_GROUP_ROWS, rows));
        }
        return "ROW_GROUP_SIZE_BYTES " + Math.min(MOST_GROUP_BYTES, budget.duckDbBytes() / atOnce / 3);
    }

    private Path path(int file) {
        return folder.resolve(destination.fileName(file, files));
    }

    private void wrote(int file, long rows) {
        written.add(file + " " + rows + " " + path(file).toFile().length());
    }

    /** Each file's number, rows and bytes. */
    List<String> report() {
        return List.copyOf(written);
    }
}
