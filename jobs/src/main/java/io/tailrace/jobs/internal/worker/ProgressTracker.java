package io.tailrace.jobs.internal.worker;

import io.tailrace.jobs.JobProgress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.LongAdder;

/** What a process's workers have done so far. Thread-safe. */
public final class ProgressTracker {
    private final LongAdder bytesToRead = new LongAdder();
    private final LongAdder bytesRead = new LongAdder();
    private final LongAdder rowsRead = new LongAdder();
    private final LongAdder rowsWritten = new LongAdder();
    private final List<String> notes = new CopyOnWriteArrayList<>();
    private volatile String phase = "starting";

    public void enter(String phase) {
        this.phase = phase;
    }

    public void note(String line) {
        notes.add(line);
    }

    public void expect(long bytes) {
        bytesToRead.add(bytes);
    }

    public void read(long rows, long bytes) {
        rowsRead.add(rows);
        bytesRead.add(bytes);
    }

    public void wrote(long rows) {
        rowsWritten.add(rows);
    }

    public JobProgress snapshot() {
        double fraction = Math.min(1, bytesRead.sum() / (double) Math.max(1, bytesToRead.sum()));
        return new JobProgress(phase, fraction, rowsRead.sum(), rowsWritten.sum(), notes);
    }
}
