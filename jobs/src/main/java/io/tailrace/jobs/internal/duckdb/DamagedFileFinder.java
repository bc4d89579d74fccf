package io.tailrace.jobs.internal.duckdb;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors.Failure;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors.Kind;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;

/**
 * Finds the file that a statement could not decode. Many errors of DuckDB's Parquet reader name no file, and a statement
 * may read thousands, so each is then read again on its own. Thread-safe.
 */
final class DamagedFileFinder {
    private record Scan(Path file, Supplier<String> select) {}

    private final Queue<Scan> scans = new ConcurrentLinkedQueue<>();

    Runnable add(Path file, Supplier<String> select) {
        Scan scan = new Scan(file, select);
        scans.add(scan);
        return () -> scans.remove(scan);
    }

    /** Returns a refusal that names the file, or the failure itself if no file is to blame. */
    JobException explain(JobException failure, DuckDb database) {
        Optional<Failure> error = decodingError(failure);
        if (error.isEmpty()) {
            return failure;
        }
        for (Scan scan : scans) {
            if (error.get().quotes(scan.file())) {
                return refusal(scan, error.get(), failure);
            }
        }
        return search(failure, database).orElse(failure);
    }

    /** Reads each file on its own, and returns a refusal that names the first which cannot be decoded. */
    Optional<JobException> search(JobException failure, DuckDb database) {
        for (Scan scan : scans) {
            try (DuckDbSession session = database.session()) {
                // Statistics cannot answer this, so every value is decoded. A bare SELECT would lose its error.
                session.executeAsIs("CREATE TEMP TABLE tailrace_probe AS SELECT max(hash(COLUMNS(*))) FROM ("
                        + scan.select().get() + ")");
            } catch (JobException again) {
                database.checkNotCancelled();
                Optional<Failure> error = decodingError(again);
                if (error.isPresent()) {
                    return Optional.of(refusal(scan, error.get(), failure));
                }
            }
        }
        return Optional.empty();
    }

    private static Optional<Failure> decodingError(JobException failure) {
        return DuckDbErrors.of(failure).filter(error -> error.kind() == Kind.DECODING);
    }

    private static JobException refusal(Scan scan, Failure error, JobException failure) {
        return JobException.refused(
                "Cannot read " + scan.file() + " (" + error.reason() + "): check the file, or copy it again.", failure);
    }
}
