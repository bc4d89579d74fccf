package io.tailrace.jobs.internal.input.fetch;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Saves standard input to a file, since types come from every row and Parquet is read from its end. */
public final class StandardInput {
    /** The input that stands for it. */
    public static final String INPUT = "-";

    public static final String NAME = "standard input";

    private static final int BUFFER_BYTES = 1 << 16;

    private StandardInput() {}

    /** The file, which all the workers of the process share. The first to ask writes it. */
    public static Path save(WorkerContext context) {
        if (context.workers() > 1 && !(context.options().workers() instanceof Workers.InProcess)) {
            throw JobException.refused(
                    "Workers in several processes cannot share standard input: save it to a file, or use --workers.");
        }
        InputStream in = context.options().standardInput();
        Path saved = context.temp().resolveSibling("standard-input");
        Path partial = context.temp().resolveSibling("standard-input.partial");
        context.progress().enter("reading standard input");
        synchronized (in) {
            try {
                if (Files.exists(partial)) {
                    // Another worker has read some of it, and is about to report why it stopped.
                    throw failureOf(context, partial);
                }
                if (!Files.exists(saved)) {
                    copy(in, partial, context);
                    Files.move(partial, saved);
                }
            } catch (IOException e) {
                throw cancel(context, LocalCopies.cannotCopy(NAME, e));
            }
        }
        return saved;
    }

    private static void copy(InputStream in, Path target, WorkerContext context) throws IOException {
        byte[] buffer = new byte[BUFFER_BYTES];
        long room = context.options().spillQuotaBytes().orElse(Long.MAX_VALUE);
        try (OutputStream out = Files.newOutputStream(target)) {
            for (int count; (count = in.read(buffer)) >= 0; ) {
                context.keepAlive();
                room -= count;
                if (room < 0) {
                    throw cancel(
                            context,
                            JobException.failed(
                                    "Standard input is saved to --temp, and is larger than --spill-quota: raise it."));
                }
                out.write(buffer, 0, count);
            }
        }
    }

    /** Fails the job before the other workers can find the partial file. */
    private static JobException cancel(WorkerContext context, JobException cause) {
        context.duckDb().cancel(cause);
        return cause;
    }

    private static JobException failureOf(WorkerContext context, Path partial) {
        context.keepAlive();
        return JobException.failed("Standard input was saved only in part, to " + partial + ".");
    }
}
