package io.tailrace.jobs;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Node;
import io.tailrace.spec.Compression;
import io.tailrace.spec.QueryOptions;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Where a job runs, and with which resources. Workers must agree on how input is read and on how many they are. */
public final class JobOptions {
    private final Builder settings;

    private JobOptions(Builder settings) {
        this.settings = settings;
    }

    public static JobOptions defaults() {
        return builder().build();
    }

    public static Builder builder() {
        return new Builder();
    }

    public Workers workers() {
        return settings.workers;
    }

    public OptionalLong memoryBytes() {
        return settings.memoryBytes;
    }

    public OptionalInt threads() {
        return settings.threads;
    }

    public Path temp() {
        return settings.temp;
    }

    public OptionalLong spillQuotaBytes() {
        return settings.spillQuotaBytes;
    }

    public Compression wireCompression() {
        return settings.wireCompression;
    }

    public CsvOptions csv() {
        return settings.csv;
    }

    /** The options that take the place of {@link #csv} for some tables of a SQL job, by their names in any letter case. */
    public Map<String, CsvOptions> csvByTable() {
        return Collections.unmodifiableMap(settings.csvByTable);
    }

    public boolean unionByName() {
        return settings.unionByName;
    }

    public InputStream standardInput() {
        return settings.standardInput == null ? System.in : settings.standardInput;
    }

    public QueryOptions query() {
        return settings.query;
    }

    public Consumer<Node.Builder> node() {
        return settings.node;
    }

    public Consumer<JobProgress> progress() {
        return settings.progress;
    }

    /** The folder or {@code s3://} prefix in which the job stores its tasks' outputs, if it runs as tasks. */
    public Optional<String> checkpoint() {
        return Optional.ofNullable(settings.checkpoint);
    }

    /** A builder that starts with these options. */
    public Builder toBuilder() {
        return settings.copy();
    }

    /** Collects the options. Not thread-safe. */
    public static final class Builder {
        private Workers workers = Workers.inProcess(1);
        private OptionalLong memoryBytes = OptionalLong.empty();
        private OptionalInt threads = OptionalInt.empty();
        private Path temp = Path.of(System.getProperty("java.io.tmpdir"));
        private OptionalLong spillQuotaBytes = OptionalLong.empty();
        private Compression wireCompression = Compression.AUTO;
        private CsvOptions csv = CsvOptions.defaults();
        private final Map<String, CsvOptions> csvByTable = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        private boolean unionByName;
        private @Nullable String checkpoint;
        private @Nullable InputStream standardInput;
        private QueryOptions query = QueryOptions.defaults();
        private Consumer<Node.Builder> node = builder -> {};
        private Consumer<JobProgress> progress = update -> {};

        private Builder() {}

        /** Default: one worker. */
        @CanIgnoreReturnValue
        public Builder workers(Workers workers) {
            this.workers = workers;
            return this;
        }

        /**
         * The process's budget outside the heap, for the exchange and DuckDB together. Default: half of the machine or
         * container, divided among the peers on this host.
         */
        @CanIgnoreReturnValue
        public Builder memoryBytes(long bytes) {
            memoryBytes = OptionalLong.of(positive("memory budget", bytes));
            return this;
        }

        /** How many processors the process keeps busy. Default: all, divided among the peers on this host. */
        @CanIgnoreReturnValue
        public Builder threads(int count) {
            threads = OptionalInt.of((int) positive("number of threads", count));
            return this;
        }

        /** The folder in which the job makes a private one to spill to. Default: {@code java.io.tmpdir}. */
        @CanIgnoreReturnValue
        public Builder temp(Path folder) {
            temp = folder;
            return this;
        }

        /** The most that the process spills: half for the exchange, half for DuckDB. Default: what the disk holds. */
        @CanIgnoreReturnValue
        public Builder spillQuotaBytes(long bytes) {
            spillQuotaBytes = OptionalLong.of(positive("spill quota", bytes));
            return this;
        }

        /** Default {@link Compression#AUTO}. */
        @CanIgnoreReturnValue
        public Builder wireCompression(Compression compression) {
            wireCompression = compression;
            return this;
        }

        @CanIgnoreReturnValue
        public Builder csv(CsvOptions csv) {
            this.csv = csv;
            return this;
        }

        /** The options of one table of a SQL job, in place of those for all. */
        @CanIgnoreReturnValue
        public Builder csv(String table, CsvOptions csv) {
            csvByTable.put(table, csv);
            return this;
        }

        /**
         * Whether the files of a table may differ: a missing column or nested field is then null, and a type widens where
         * no value changes. Default: they are refused.
         */
        @CanIgnoreReturnValue
        public Builder unionByName(boolean union) {
            unionByName = union;
            return this;
        }

        /** What the input {@code -} reads, to its end. It is left open. Default: {@link System#in}. */
        @CanIgnoreReturnValue
        public Builder standardInput(InputStream in) {
            standardInput = in;
            return this;
        }

        /** The time limits of the job's query. Its start timeout is how long workers wait for each other to join. */
        @CanIgnoreReturnValue
        public Builder query(QueryOptions query) {
            this.query = query;
            return this;
        }

        /**
         * Adjusts each worker's node, after the job and any earlier call have: its secret, TLS, peer timeout and
         * pass-through. The job sets the address, the allocator, the memory limit and the spill folder.
         */
        @CanIgnoreReturnValue
        public Builder node(Consumer<Node.Builder> settings) {
            node = node.andThen(settings);
            return this;
        }

        /** Called a few times a second, on the thread that runs the job. */
        @CanIgnoreReturnValue
        public Builder progress(Consumer<JobProgress> listener) {
            progress = listener;
            return this;
        }

        /**
         * Runs the job as stages of tasks, whose outputs are stored in this folder or {@code s3://bucket/prefix}, which
         * every worker must reach. After a failure, the same job skips the tasks that had ended, with any number of
         * workers. The folder is emptied on success. Default: none, and rows go straight from worker to worker.
         */
        @CanIgnoreReturnValue
        public Builder checkpoint(String location) {
            boolean valid = location.startsWith("s3://")
                    ? location.matches("(?s)s3://[A-Za-z0-9._-]+(/.*)?")
                    : !location.isEmpty() && !location.matches("(?s)[a-z][a-z0-9]+:/.*");
            if (!valid) {
                // The text is not repeated, since other tools take keys in this place.
                throw new IllegalArgumentException(
                        "A checkpoint is s3://bucket/prefix, or a folder on a local or shared file system.");
            }
            checkpoint = location;
            return this;
        }

        public JobOptions build() {
            return new JobOptions(copy());
        }

        private Builder copy() {
            Builder copy = new Builder();
            copy.workers = workers;
            copy.memoryBytes = memoryBytes;
            copy.threads = threads;
            copy.temp = temp;
            copy.spillQuotaBytes = spillQuotaBytes;
            copy.wireCompression = wireCompression;
            copy.csv = csv;
            copy.csvByTable.putAll(csvByTable);
            copy.unionByName = unionByName;
            copy.checkpoint = checkpoint;
            copy.standardInput = standardInput;
            copy.query = query;
            copy.node = node;
            copy.progress = progress;
            return copy;
        }

        private static long positive(String what, long value) {
            if (value <= 0) {
                throw new IllegalArgumentException("The " + what + " must be positive, not " + value + ".");
            }
            return value;
        }
    }
}
