package io.tailrace.jobs.internal.input;

import static java.util.Objects.requireNonNull;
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
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** A scan through DuckDB. */
public final class DuckDbScan implements TableScan {
    private static final long MAX_UNSLICED_BYTES = 32 << 20;
    private static final long MIN_SLICED_VALUE_BYTES = 64;

    /** With more, a slice would be so short that DuckDB would collect the slices into full vectors again. */
    private static final int SLICES = 16;

    private static final int SAMPLED_ROWS = 100_000;

    private final WorkerContext context;
    private final List<Split> splits;
    private final SplitReads reads;
    private final String projection;
    private final String filter;
    private final String emptySelect;
    private final String aliases;
    private final Columns columns;
    private final boolean onlyRenames;

    @GuardedBy("this")
    private @Nullable RowSchema rowSchema;

    /** The rows of each split that this worker has not yet read, by file and first row. */
    @GuardedBy("this")
    private final Map<InputFile, NavigableMap<Long, Long>> uncounted = new HashMap<>();

    /** What to release for each {@link #select}, by its name. */
    private final Map<String, List<Runnable>> releases = new ConcurrentHashMap<>();

    /**
     * The table's columns.
     *
     * @param names the user's names
     * @param storedTypes the type of each column that is read, as a {@link SplitReads.Read} yields it
     * @param values an expression over their positional names for each field of a batch, hidden ones included
     * @param keyFields see {@link TableScan#keyField}
     * @param filterInputs the select items that give the filter its columns
     */
    public record Columns(
            List<String> names,
            List<String> storedTypes,
            List<String> values,
            IntUnaryOperator keyFields,
            Optional<RowFilter> filter,
            List<String> filterInputs) {}

    public DuckDbScan(WorkerContext context, List<Split> splits, SplitReads reads, Columns columns) {
        this.context = context;
        this.splits = List.copyOf(splits);
        this.reads = reads;
        this.columns = columns;
        splits.forEach(split -> uncounted
                .computeIfAbsent(split.file(), file -> new TreeMap<>())
                .merge(split.firstRow(), split.rows(), Long::sum));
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
        onlyRenames = columns.values().equals(positional) && columns.filter().isEmpty();
        aliases = String.join(", ", onlyRenames ? quoted : positional);
        if (columns.filter().isPresent()) {
            // The condition sees the user's names, which may be those of the positional columns too.
            IntFunction<String> hidden = i -> SqlText.identifier("tailrace field " + i);
            projection = items(quoted.size(), hidden, quoted::get) + " FROM (SELECT "
                    + items(quoted.size(), columns.values()::get, hidden)
                    + columns.filterInputs().stream().map(item -> ", " + item).collect(joining());
            filter = ")" + columns.filter().get().clause();
        } else {
            projection = onlyRenames ? "*" : items(quoted.size(), columns.values()::get, quoted::get);
            filter = "";
        }
        emptySelect = columns.storedTypes().stream()
                .map(DuckDbScan::typedNull)
                .collect(joining(", ", "SELECT ", " WHERE false"));
    }

    private static String items(int count, IntFunction<String> value, IntFunction<String> name) {
        return IntStream.range(0, count)
                .mapToObj(i -> value.apply(i) + " AS " + name.apply(i))
                .collect(joining(", "));
    }

    public static String typedNull(String type) {
        return "CAST(NULL AS " + type + ")";
    }

    @Override
    public synchronized RowSchema rowSchema() {
        if (rowSchema == null
                && onlyRenames
                && columns.names().size() == columns.storedTypes().size()) {
            rowSchema = RowSchema.ofCommonTypes(columns.names(), columns.storedTypes())
                    .orElse(null);
        }
        if (rowSchema == null) {
            try (DuckDbSession session = context.duckDb().session()) {
                Supplier<RowSchema> described = () -> session.describe(select(List.of()));
                rowSchema =
                        (filter.isEmpty() ? described.get() : RowFilter.binding(described)).withNames(columns.names());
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
        chosen.forEach(this::count);
        List<SplitReads.Read> kept = reads.keep(Split.joined(chosen, Long.MAX_VALUE));
        List<Runnable> release = new ArrayList<>();
        for (SplitReads.Read read : kept) {
            // Reading all of an object again to find the damage would take as long as the job.
            if (!read.file().isRemote()) {
                release.add(context.duckDb().addScan(read.file().path(), () -> select(List.of(read))));
            }
            release.add(read::close);
        }
        releases.put(name, release);
        return select(kept);
    }

    @Override
    public void release(String name) {
        requireNonNull(releases.remove(name)).forEach(Runnable::run);
    }

    @Override
    public boolean selectCopiesRows() {
        return reads.copiesRows();
    }

    @Override
    public Optional<String> sample(int maxSplits) {
        int count = Math.min(maxSplits, splits.size());
        List<String> selects = IntStream.range(0, count)
                .mapToObj(i -> splits.get((int) ((long) i * splits.size() / count)))
                .flatMap(split -> reads.peek(split).stream())
                .map(read -> "(" + select(List.of(read)) + " LIMIT " + SAMPLED_ROWS + ")")
                .distinct()
                .toList();
        return selects.isEmpty()
                ? Optional.empty()
                : Optional.of("SELECT * FROM (" + String.join(" UNION ALL ", selects) + ")");
    }

    @Override
    public OptionalLong distinctValues(int column) {
        return onlyRenames ? reads.distinctValues(column) : OptionalLong.empty();
    }

    @Override
    public long countRows(List<Split> chosen) {
        if (filter.isEmpty()) {
            return TableScan.super.countRows(chosen);
        }
        String select = select("count", chosen);
        try (DuckDbSession session = context.duckDb().session()) {
            return Long.parseLong(session.texts("SELECT count(*) FROM (" + select + ")")
                    .get(0)
                    .get(0));
        }
    }

    @Override
    public void prefetch(Split split) {
        reads.prefetch(split);
    }

    /** Counts the rows of the table's splits that start in this one, unless they have been counted. */
    private synchronized void count(Split split) {
        Map<Long, Long> within =
                requireNonNull(uncounted.get(split.file())).subMap(split.firstRow(), split.firstRow() + split.rows());
        within.values().forEach(context::addRowsRead);
        within.clear();
    }

    @Override
    public ArrowReader open(Split split) {
        int batchRows = ScanFootprint.of(rowSchema().schema(), List.of(split)).batchRows();
        count(split);
        DuckDbSession session = context.duckDb().session();
        SplitReads.Read read;
        try {
            read = reads.open(split);
        } catch (RuntimeException e) {
            session.close();
            throw e;
        }
        try {
            return new SplitReader(
                    session, read, session.query(inSlices(select(List.of(read)), split), batchRows), split);
        } catch (JobException e) {
            try (read) {
                session.close();
            }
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

    /** A SELECT of the chosen rows and columns. Files that are read the same way share one call, because a union of thousands would be slow to plan. */
    public String select(List<SplitReads.Read> chosen) {
        Map<String, List<SplitReads.Read>> bySql = new LinkedHashMap<>();
        for (SplitReads.Read read : chosen) {
            bySql.computeIfAbsent(read.sql(List.of()), sql -> new ArrayList<>()).add(read);
        }
        String stored = bySql.values().stream()
                .map(group -> group.get(0)
                        .sql(group.stream().map(read -> read.local().path()).toList()))
                .collect(joining(" UNION ALL "));
        return "SELECT " + projection + " FROM (" + (chosen.isEmpty() ? emptySelect : stored) + ") AS stored(" + aliases
                + ")" + filter;
    }

    /** Names the file in an error of DuckDB's that the file may have caused. */
    private JobException withFileName(Split split, JobException failure) {
        context.duckDb().checkNotCancelled();
        if (DuckDbErrors.of(failure).filter(error -> !error.isResourceLimit()).isEmpty()
                || DuckDbErrors.is(failure, DuckDbErrors.Kind.LOST_MESSAGE)) {
            return failure;
        }
        boolean mayBeFilter = !filter.isEmpty() && DuckDbErrors.is(failure, DuckDbErrors.Kind.DATA);
        String message =
                "Cannot read " + split.file() + (mayBeFilter ? " with this --where: " : ": ") + failure.getMessage();
        return failure.isRefusal() ? JobException.refused(message, failure) : JobException.failed(message, failure);
    }

    private final class SplitReader extends ForwardingReader {
        private final DuckDbSession session;
        private final SplitReads.Read read;
        private final Split split;
        private long rows;

        SplitReader(DuckDbSession session, SplitReads.Read read, ArrowReader batches, Split split) {
            super(batches, context.allocator());
            this.session = session;
            this.read = read;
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
            if (filter.isEmpty() && rows != split.rows()) {
                throw JobException.failed(split.file() + " gave " + rows + " rows where it had " + split.rows()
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
            try (read) {
                session.close();
            }
        }
    }
}
