package io.tailrace.jobs.internal;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.internal.duckdb.DuckDb;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** What one worker has before it meets the others: memory, a folder for temporary files, and DuckDB. Thread-safe. */
public final class Workspace implements AutoCloseable {
    private final JobOptions options;
    private final int rank;
    private final Budget budget;
    private final Path temp;
    private final Progress progress;
    private final BufferAllocator allocator = new RootAllocator();
    private final Set<String> notes = new CopyOnWriteArraySet<>();
    private final DuckDb duckDb;

    public Workspace(JobOptions options, int rank, Path temp, Progress progress) {
        this.options = options;
        this.rank = rank;
        this.budget = Budget.of(options);
        this.temp = temp;
        this.progress = progress;
        this.duckDb = new DuckDb(budget, temp.resolve("duckdb"), allocator);
    }

    public JobOptions options() {
        return options;
    }

    public int rank() {
        return rank;
    }

    public int workers() {
        return options.workers().count();
    }

    public Budget budget() {
        return budget;
    }

    /** A private folder, which is removed with all that it holds when the job ends. */
    public Path temp() {
        return temp;
    }

    public Progress progress() {
        return progress;
    }

    /** The parent of the node's allocator, for batches on their way from or to a file. */
    public BufferAllocator allocator() {
        return allocator;
    }

    public DuckDb duckDb() {
        return duckDb;
    }

    /** Adds a line to the job's summary. */
    public void note(String line) {
        notes.add(line);
    }

    List<String> notes() {
        return List.copyOf(notes);
    }

    @Override
    public void close() {
        try (allocator) {
            duckDb.close();
        }
    }
}
