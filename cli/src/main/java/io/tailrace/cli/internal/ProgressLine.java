package io.tailrace.cli.internal;

import io.tailrace.jobs.JobProgress;
import java.io.PrintWriter;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Shows how far a job has come: as a bar on a terminal, and otherwise as a line now and then. A note is shown at once. */
public final class ProgressLine implements Consumer<JobProgress>, AutoCloseable {
    private static final int BAR_WIDTH = 20;
    private static final int TERMINAL_WIDTH = 79;
    private static final long FIRST_BAR_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long LINE_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final String ERASE = "\r\033[K";

    private final PrintWriter err;
    private final boolean terminal;
    private final LongSupplier clockNanos;
    private final Set<String> shownNotes = new HashSet<>();
    private long dueNanos;
    private boolean drawn;

    public ProgressLine(PrintWriter err, boolean terminal, LongSupplier clockNanos) {
        this.err = err;
        this.terminal = terminal;
        this.clockNanos = clockNanos;
        dueNanos = clockNanos.getAsLong() + (terminal ? FIRST_BAR_NANOS : LINE_NANOS);
    }

    @Override
    public void accept(JobProgress progress) {
        for (String note : progress.notes()) {
            if (shownNotes.add(note)) {
                err.println(drawn ? ERASE + note : note);
                err.flush();
            }
        }
        long nowNanos = clockNanos.getAsLong();
        if (nowNanos - dueNanos < 0) {
            return;
        }
        String text = progress.rowsRead() + progress.rowsWritten() == 0
                ? progress.phase()
                : String.format(
                        Locale.ROOT,
                        "%s: %.0f%% read, %,d rows written",
                        progress.phase(),
                        progress.fractionRead() * 100,
                        progress.rowsWritten());
        if (terminal) {
            int filled = (int) (progress.fractionRead() * BAR_WIDTH);
            String line = "[" + "#".repeat(filled) + ".".repeat(BAR_WIDTH - filled) + "] " + text;
            err.print(ERASE + line.substring(0, Math.min(line.length(), TERMINAL_WIDTH)));
            drawn = true;
        } else {
            err.println(text);
            dueNanos = nowNanos + LINE_NANOS;
        }
        err.flush();
    }

    boolean hasShown(String note) {
        return shownNotes.contains(note);
    }

    @Override
    public void close() {
        if (drawn) {
            err.print(ERASE);
            err.flush();
        }
    }
}
