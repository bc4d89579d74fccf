package io.tailrace.jobs;

import io.tailrace.profile.Profile;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * What a whole job did, over all its workers. Later releases may add components, so read it by its accessors.
 *
 * @param workers how many workers ran it
 * @param parts the files that it wrote, in name order
 * @param notes what a user should know of how the input was read, such as the type of each key
 * @param profile the counters of its exchanges
 * @param elapsed how long it took in this process
 * @param columns the result's, including those that name folders.
 * @param rowsReadByWorker the input rows in each worker's share, before any filter
 * @param printedRows the rows that a SQL job printed in this process, in place of writing files
 * @param tasks for a job with a checkpoint, the tasks of each stage in order, and otherwise none
 */
public record JobResult(
        int workers,
        List<Part> parts,
        List<String> notes,
        Profile profile,
        Duration elapsed,
        List<Column> columns,
        List<Long> rowsReadByWorker,
        long printedRows,
        List<StageTasks> tasks) {
    public JobResult {
        parts = List.copyOf(parts);
        notes = List.copyOf(notes);
        columns = List.copyOf(columns);
        rowsReadByWorker = List.copyOf(rowsReadByWorker);
        tasks = List.copyOf(tasks);
    }

    /** The result of a job with no checkpoint. */
    public JobResult(
            int workers,
            List<Part> parts,
            List<String> notes,
            Profile profile,
            Duration elapsed,
            List<Column> columns,
            List<Long> rowsReadByWorker,
            long printedRows) {
        this(workers, parts, notes, profile, elapsed, columns, rowsReadByWorker, printedRows, List.of());
    }

    /** A result that knows neither its columns nor the rows that were read. */
    public JobResult(int workers, List<Part> parts, List<String> notes, Profile profile, Duration elapsed) {
        this(workers, parts, notes, profile, elapsed, List.of(), List.of(), 0);
    }

    /** The rows in all the files. */
    public long rows() {
        return parts.stream().mapToLong(Part::rows).sum();
    }

    /** The size of all the files. */
    public long bytes() {
        return parts.stream().mapToLong(Part::bytes).sum();
    }

    /**
     * One file of the result.
     *
     * @param file its path. On S3 and in a stream it names no file, so use the location
     * @param rows how many rows it has
     * @param bytes its size
     * @param location its path, its {@code s3://} URI with nothing escaped, or {@code -} for a stream
     */
    public record Part(Path file, long rows, long bytes, String location) {
        /** A file in a folder. */
        public Part(Path file, long rows, long bytes) {
            this(file, rows, bytes, file.toString());
        }
    }

    /**
     * One column of the result.
     *
     * @param name its name
     * @param type as DuckDB names it, or as Arrow does if the rows came from Arrow files and passed through no SQL
     */
    public record Column(String name, String type) {}

    /**
     * The tasks of one stage of a job with a checkpoint. Later releases may add components.
     *
     * @param stage its name, as in the profile
     * @param total how many tasks it has
     * @param reused those whose output came from an earlier run
     * @param retried how often this run repeated one, because an output or a worker was lost
     */
    public record StageTasks(String stage, int total, int reused, int retried) {}
}
