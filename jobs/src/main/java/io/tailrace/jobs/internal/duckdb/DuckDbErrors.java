package io.tailrace.jobs.internal.duckdb;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.error.ProcessLimits;
import io.tailrace.jobs.internal.error.ResourceFailure;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The only class that reads DuckDB's wording. Its driver reports every error as text, so a {@link JobException} that
 * DuckDB raised gets a {@link Failure} as its direct cause, and other code asks that.
 */
public final class DuckDbErrors {
    /** How Arrow's C data interface wraps the error of a streamed result. */
    private static final String STREAM_WRAPPER = "^.*CDataJniException\\{errno=-?\\d+, message=(.*?)[.]?}?$";

    /** What went wrong in DuckDB. The first kind whose pattern is found in the error's first line applies. */
    public enum Kind {
        /** It cannot spill any more. The errors that are left out quote the user's values and names. */
        SPILL_FULL("^(?!(Conversion|Parser|Binder|Catalog) Error).*(max_temp_directory_size|failed to offload)"),
        OUT_OF_MEMORY("^Out of Memory"),
        NO_FILE_DESCRIPTORS("^IO Error.*Too many open files"),
        /** A streaming query failed before its first rows, and the driver dropped the error. */
        LOST_MESSAGE("Invalid result set$"),
        /** The statement cannot be parsed or bound. */
        STATEMENT("^(Parser|Binder|Catalog) Error"),
        /** The Parquet reader met bytes that break the format. It often names no file. */
        DECODING("^Invalid Error|^IO Error: Could not read enough bytes|^Invalid Input Error: (Failed to read file"
                + "|Mismatch in parquet read|Invalid string encoding found in Parquet)"),
        /** A file cannot be opened, read or written. */
        IO("^IO Error"),
        /** An interrupt, or a fault in DuckDB itself. */
        INTERNAL("^(INTERNAL|FATAL|INTERRUPT|Interrupt|Connection) Error"),
        /** The statement met a value that it cannot handle. */
        DATA("");

        @SuppressWarnings("ImmutableEnumChecker") // A Pattern is immutable.
        private final Pattern wording;

        Kind(String wording) {
            this.wording = Pattern.compile(wording);
        }
    }

    /** An error that DuckDB raised. */
    public static final class Failure extends SQLException implements ResourceFailure {
        private static final long serialVersionUID = 1L;

        private Failure(Exception cause) {
            super(cause.getMessage(), cause);
        }

        /** The first line, with no full stop. */
        public String reason() {
            return JobErrors.reason(this)
                    .replaceFirst(STREAM_WRAPPER, "$1")
                    .replaceFirst(
                            "Max expression depth limit of (\\d+) exceeded.*",
                            "An expression is nested more than $1 levels deep, which is the limit: split it over several views")
                    .replace("TProtocolException: ", "")
                    .replaceAll("\\p{Cntrl}", "")
                    .replaceFirst("[: ]+$", "");
        }

        public Kind kind() {
            for (Kind kind : Kind.values()) {
                if (kind.wording.matcher(reason()).find()) {
                    return kind;
                }
            }
            throw new AssertionError();
        }

        @Override
        public boolean isResourceLimit() {
            return kind() == Kind.OUT_OF_MEMORY || kind() == Kind.SPILL_FULL || kind() == Kind.NO_FILE_DESCRIPTORS;
        }

        /** The line of the statement at which DuckDB points. */
        public Optional<Integer> line() {
            return find("(?m)^LINE (\\d{1,9}):", toString()).map(Integer::valueOf);
        }

        /** DuckDB's suggestion of another name, as a sentence. */
        public Optional<String> hint() {
            return find("(?m)^(Candidate bindings: .*|Did you mean \"[^.\"]*\"\\?)$", toString())
                    .map(hint -> hint.endsWith("?") ? hint : hint + ".");
        }

        /** The table that the statement uses and the catalog lacks. */
        public Optional<String> missingTable() {
            return find("Table with name \"?(.*?)\"? does not exist", reason());
        }

        /** Whether the statement has a PIVOT with no IN, for which there is no plan until its rows are read. */
        public boolean isDynamicPivot() {
            return reason().contains("pivot elements extracted from the data");
        }

        /** Whether the statement names a path or a glob at which there is no file. */
        public boolean findsNoFile() {
            return reason().startsWith("IO Error: No files found that match");
        }

        public boolean mentions(Path file) {
            return reason().contains(file.toString());
        }

        /** Whether the error names exactly this file, and not just one whose name contains it. */
        boolean quotes(Path file) {
            return reason().contains("\"" + file + "\"");
        }

        /** For an error about a file, the operating system's reason alone. Otherwise, {@link #reason}. */
        public String ioReason() {
            return reason().replaceFirst("^IO Error: .*\": ", "").replaceFirst("\",\"errno\".*", "");
        }

        private static Optional<String> find(String pattern, String text) {
            Matcher matcher = Pattern.compile(pattern).matcher(text);
            return matcher.find() ? Optional.of(matcher.group(1)) : Optional.empty();
        }
    }

    private DuckDbErrors() {}

    /** DuckDB's error, if DuckDB raised this failure and no caller has reworded it since. */
    public static Optional<Failure> of(Throwable failure) {
        return failure.getCause() instanceof Failure raised ? Optional.of(raised) : Optional.empty();
    }

    public static boolean is(Throwable failure, Kind kind) {
        return of(failure).filter(raised -> raised.kind() == kind).isPresent();
    }

    /** Explains what a call into the driver threw. */
    static JobException explain(Exception thrown) {
        if (!(thrown instanceof SQLException || thrown instanceof IOException)) {
            return JobErrors.explain(thrown);
        }
        Failure failure = new Failure(thrown);
        return switch (failure.kind()) {
            case SPILL_FULL ->
                JobException.failed(
                        "DuckDB has no room left to spill: raise --spill-quota or --memory, or make room in --temp.",
                        failure);
            case OUT_OF_MEMORY ->
                JobException.failed(
                        "DuckDB ran out of memory (" + failure.reason() + "): give the job more --memory.", failure);
            case NO_FILE_DESCRIPTORS -> ProcessLimits.tooManyOpenFiles(failure);
            case LOST_MESSAGE ->
                JobException.failed(
                        "DuckDB failed and lost the reason, which is most often a lack of memory or spill space: raise --memory or --spill-quota.",
                        failure);
            case IO, INTERNAL -> JobException.failed(failure.reason() + ".", failure);
            case STATEMENT, DECODING, DATA -> JobException.refused(failure.reason() + ".", failure);
        };
    }
}
