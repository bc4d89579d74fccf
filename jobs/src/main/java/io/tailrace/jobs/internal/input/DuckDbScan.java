package io.tailrace.jobs.internal.input;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** A scan through DuckDB. */
public final class DuckDbScan implements TableScan {
    private static final long MAX_UNSLICED_BYTES = 32 << 20;
    private static final long MIN_SLICED_VALUE_BYTES = 64;

    /** With more, a slice would be so short that DuckDB would collect the slices into full vectors again. */
    private static final int SLICES = 16;

    private final WorkerContext context;
    private final List<Split> splits;
    private final Function<Split, Read> reads;
    private final Consumer<List<Split>> beforeQuery;
    private final String projection;
    private final String emptySelect;
    private final String aliases;
    private final Columns columns;

    @GuardedBy("this")
    private @Nullable RowSchema rowSchema;

    /**
     * How one split is read.
     *
     * @param path the file that DuckDB opens
     * @param before the SELECT up to the list of files; it yields the table's columns, in order
     * @param after the rest of it
     */
    public record Read(Path path, String before, String after) {
        public String sql(List<Path> paths) {
            return before + SqlText.files(paths) + after;
        }
    }

    /**
     * The table's columns.
     *
     * @param names the user's names
     * @param storedTypes the type of each as a {@link Read} yields it
     * @param values an expression over their positional names for each field of a batch, hidden ones included
     * @param keyFields see {@link TableScan#keyField}
     */
    public record Columns(
            List<String> names, List<String> storedTypes, List<String> values, IntUnaryOperator keyFields) {}

    /** {@code beforeQuery} is given the splits that DuckDB is about to filter, sort or aggregate, and not just read */
    public DuckDbScan(
            WorkerContext context,
            List<Split> splits,
            Function<Split, Read> reads,
            Columns columns,
            Consumer<List<Split>> beforeQuery) {
        this.context = context;
        this.splits = List.copyOf(splits);
        this.reads = reads;
        this.columns = columns;
        this.beforeQuery = beforeQuery;
        // DuckDB would otherwise load each row group whole, whatever its size.
        context.duckDb().set("disable_parquet_prefetching", true);
        List<String> names = new ArrayList<>(columns.names());
        while (names.size() < columns.values().size()) {
            names.add("typed key");
        }
        List<String> quoted =
                SqlText.distinctNames(names).stream().map(SqlText::identifier).toList();
        List<String> positional = IntStream.range(0, columns.storedTypes().size())
                .mapToObj(SqlText::positional)
                .toList();
        // DuckDB parses and binds a list of names several times faster than a list of expressions.
        boolean onlyRenames = columns.values().equals(positional);
        aliases = String.join(", ", onlyRenames ? quoted : positional);
        projection = onlyRenames
                ? "*"
                : IntStream.range(0, quoted.size())
                        .mapToObj(i -> columns.values().get(i) + " AS " + quoted.get(i))
                        .collect(joining(", "));
        emptySelect = columns.storedTypes().stream()
                .map(DuckDbScan::typedNull)
                .collect(joining(", ", "SELECT ", " WHERE false"));
    }

    public static String typedNull(String type) {
        return "CAST(NULL AS " + type + ")";
    }

    @Override
    public synchronized RowSchema rowSchema() {
        if (rowSchema == null) {
            try (DuckDbSession session = context.duckDb().session()) {
                rowSchema = session.describe(select(List.of())).withNames(columns.names());
            }
        }
        return rowSchema;
    }

    @Override
    public int keyField(int column) {
        return columns.keyFields().applyAsInt(column);
    }

    @Override
    public List<Split> splits() {
        return splits;
    }

    @Override
    public void createView(String name, List<Split> chosen) {
        String select = select(name, chosen);
        try (DuckDbSession session = context.duckDb().session()) {
            session.execute("CREATE VIEW " + SqlText.identifier(name) + " AS " + select);
        }
    }

    @Override
    public String select(String name, List<Split> chosen) {
        List<Split> joined = Split.joined(chosen, Long.MAX_VALUE);
        beforeQuery.accept(joined);
        joined.forEach(split -> context.duckDb().addScan(split.file().path(), () -> select(List.of(split))));
        return select(joined);
    }

    @Override
    public ArrowReader open(Split split) {
        int batchRows = ScanFootprint.of(rowSchema().schema(), List.of(split)).batchRows();
        String select = inSlices(select(List.of(split)), split);
        DuckDbSession session = context.duckDb().session();
        try {
            return new SplitReader(session, session.query(select, batchRows), split);
        } catch (JobException e) {
            session.close();
            throw withFileName(split, e);
        }
    }

    /**
     * DuckDB buffers a result as whole vectors, in copies that its memory limit does not count. Repeating each row and
     * keeping one copy gives the same rows in smaller vectors, and repeats only references to the strings.
     */
    private String inSlices(String select, Split split) {
        if (split.vectorBytes() <= MAX_UNSLICED_BYTES
                || split.rowBytes() / rowSchema().sqlNames().size() < MIN_SLICED_VALUE_BYTES) {
            return select;
        }
        String columns = IntStream.rangeClosed(1, rowSchema().sqlNames().size())
                .mapToObj(position -> "#" + position)
                .collect(joining(", "));
        return "SELECT " + columns + " FROM (SELECT *, unnest(range(" + SLICES + ")) FROM (" + select + ")) WHERE #"
                + (rowSchema().sqlNames().size() + 1) + " = 0";
    }

    /** Files that are read the same way share one call, because a union of thousands would be slow to plan. */
    private String select(List<Split> chosen) {
        Map<String, List<Read>> bySql = new LinkedHashMap<>();
        for (Split split : chosen) {
            Read read = reads.apply(split);
            bySql.computeIfAbsent(read.sql(List.of()), sql -> new ArrayList<>()).add(read);
        }
        String stored = bySql.values().stream()
                .map(group -> group.get(0).sql(group.stream().map(Read::path).toList()))
                .collect(joining(" UNION ALL "));
        return "SELECT " + projection + " FROM (" + (chosen.isEmpty() ? emptySelect : stored) + ") AS stored(" + aliases
                + ")";
    }

    /** Names the file in an error of DuckDB's that the file may have caused. */
    private JobException withFileName(Split split, JobException failure) {
        context.duckDb().checkNotCancelled();
        if (DuckDbErrors.of(failure).filter(error -> !error.isResourceLimit()).isEmpty()
                || DuckDbErrors.is(failure, DuckDbErrors.Kind.LOST_MESSAGE)) {
            return failure;
        }
        String message = "Cannot read " + split.file().path() + ": " + failure.getMessage();
        return failure.isRefusal() ? JobException.refused(message, failure) : JobException.failed(message, failure);
    }

    private final class SplitReader extends ForwardingReader {
        private final DuckDbSession session;
        private final Split split;
        private long rows;

        SplitReader(DuckDbSession session, ArrowReader batches, Split split) {
            super(batches, context.allocator());
            this.session = session;
            this.split = split;
        }

        @Override
        public boolean loadNextBatch() throws IOException {
            try {
                if (super.loadNextBatch()) {
                    rows += getVectorSchemaRoot().getRowCount();
                    return true;
                }
            } catch (JobException e) {
                throw withFileName(split, e);
            }
            if (rows != split.rows()) {
                throw JobException.failed(split.file().path() + " gave " + rows + " rows where it had " + split.rows()
                        + ": run the job again when nothing is changing the file.");
            }
            return false;
        }

        @Override
        public long bytesRead() {
            return (long) (split.bytes() * (rows / (double) Math.max(1, split.rows())));
        }

        @Override
        protected void release() {
            session.close();
        }
    }
}
