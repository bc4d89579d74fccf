package io.tailrace.jobs;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.internal.checkpoint.TaskJob;
import io.tailrace.jobs.internal.checkpoint.WorkerLoop;
import io.tailrace.jobs.internal.launch.JobRunner;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.sql.SqlProgram;
import io.tailrace.jobs.internal.sql.run.ResultTarget;
import io.tailrace.jobs.internal.sql.script.SqlParameters;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/**
 * Runs DuckDB SQL on every worker, and gives the answer of one DuckDB. A plain query is cut into stages that exchanges
 * join, and whatever cannot be spread runs on worker 0. Comments can also turn views into stages by hand; such a job is
 * refused before any rows move if its answer could differ.
 */
public final class SqlJob implements Job {
    static {
        TaskJob.register(SqlJob.class, SqlJob::tasks);
    }

    private final Supplier<SqlScript> script;
    private final Map<String, List<String>> tables;
    private final @Nullable ResultTarget target;
    private final boolean check;

    private SqlJob(Builder builder) {
        String name = builder.name;
        Supplier<String> text = builder.text;
        Map<String, String> parameters = new TreeMap<>(builder.parameters);
        script = () -> SqlScript.parse(name, SqlParameters.bind(name, text.get(), parameters));
        tables = new TreeMap<>(builder.tables);
        target = builder.target instanceof ResultTarget.Folder folder
                ? new ResultTarget.Folder(folder.output(), builder.partitions)
                : builder.target;
        check = builder.check;
    }

    /** Starts a job from a file in UTF-8, which is read when the job runs. */
    public static Builder builder(Path file) {
        return new Builder(file.toString(), () -> SqlScript.read(file));
    }

    /** Starts a job from the text of a job file. Messages call it {@code name}. */
    public static Builder builder(String name, String sql) {
        return new Builder(name, () -> sql);
    }

    /**
     * {@inheritDoc}
     *
     * @throws IllegalStateException if the job was given nowhere to put its result
     */
    @Override
    public JobResult run(JobOptions options) throws InterruptedException {
        if (options.checkpoint().isPresent()) {
            return WorkerLoop.run(tasks(), options);
        }
        ResultTarget chosen = requireTarget();
        SqlScript parsed = script.get();
        return JobRunner.run(options, context -> new SqlProgram(parsed, tables, chosen, check, context));
    }

    private TaskJob tasks() {
        return SqlProgram.tasks(script.get(), tables, requireTarget(), check);
    }

    private ResultTarget requireTarget() {
        if (target == null) {
            throw new IllegalStateException("A SQL job needs output, printTo or readWith before it can run.");
        }
        return target;
    }

    /**
     * Checks the job as a run would, and describes its stages and exchanges. It needs no other worker.
     *
     * @throws JobException if a run would be refused
     */
    public String explain(JobOptions options) throws InterruptedException {
        return SqlProgram.explain(script.get(), tables, target == null ? 0 : target.files(), options);
    }

    /** Takes a job's result as Arrow batches. */
    @FunctionalInterface
    public interface ResultReader {
        /**
         * Called once, on a thread of worker 0. The job owns the reader, whose vectors are valid until the next batch.
         * Returning early stops the stages; throwing fails the job.
         */
        void read(ArrowReader rows) throws IOException;
    }

    /** Collects a job. Of {@link #output}, {@link #printTo} and {@link #readWith}, the last counts. Not thread-safe. */
    public static final class Builder {
        private final String name;
        private final Supplier<String> text;
        private final TreeMap<String, String> parameters = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        private final TreeMap<String, List<String>> tables = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        private @Nullable ResultTarget target;
        private int partitions = 1;
        private boolean check;

        private Builder(String name, Supplier<String> text) {
            this.name = name;
            this.text = text;
        }

        /**
         * Gives {@code $name} a value, which is never read as SQL. A number with a fraction, and a date with a time, have
         * those types. Any other value is like a quoted literal: it takes the type of what it is compared with, and
         * elsewhere is text. A cast starts from the text. A second call with the same name replaces the value.
         */
        @CanIgnoreReturnValue
        public Builder param(String name, String value) {
            SqlParameters.check(name, value);
            parameters.put(name, value);
            return this;
        }

        /** Names a file, folder or glob as a table. A second call with the same name adds to that table. */
        @CanIgnoreReturnValue
        public Builder table(String name, String input) {
            if (name.isEmpty() || input.isEmpty()) {
                throw new IllegalArgumentException("A table needs a name and an input.");
            }
            tables.merge(
                    name,
                    List.of(input),
                    (old, more) -> Stream.concat(old.stream(), more.stream()).toList());
            return this;
        }

        /** Writes {@link #partitions} files for a closing SELECT, and one for each worker if the job ends with a stage. */
        @CanIgnoreReturnValue
        public Builder output(Output output) {
            target = new ResultTarget.Folder(output, 1);
            return this;
        }

        /** Writes a closing SELECT's result as so many files, in parallel, and in its order across them. The default is 1. */
        @CanIgnoreReturnValue
        public Builder partitions(int count) {
            PartFileWriter.checkCount(count);
            partitions = count;
            return this;
        }

        /** Worker 0 writes the result as CSV with a header, as it comes. The writer is left open. */
        @CanIgnoreReturnValue
        public Builder printTo(Writer out) {
            target = new ResultTarget.Csv(out);
            return this;
        }

        /** Worker 0 hands over the result as it comes. */
        @CanIgnoreReturnValue
        public Builder readWith(ResultReader reader) {
            target = (ResultTarget.Reader) reader::read;
            return this;
        }

        /**
         * Also runs the file in one DuckDB, on worker 0, and fails with no result if the answers differ. Files are
         * read back for this before they are committed.
         */
        @CanIgnoreReturnValue
        public Builder check() {
            check = true;
            return this;
        }

        /** Throws {@link IllegalArgumentException} if the job has several partitions and no output. */
        public SqlJob build() {
            if (partitions > 1 && !(target instanceof ResultTarget.Folder)) {
                throw new IllegalArgumentException(
                        "Only a result that is written can have several partitions: give --out.");
            }
            return new SqlJob(this);
        }
    }
}
