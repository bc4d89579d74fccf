package io.tailrace.jobs.internal.input;

import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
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
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/** A scan through DuckDB. */
public final class DuckDbScan implements TableScan {
    private final WorkerContext context;
    private final List<Split> splits;
    private final Function<Split, Read> reads;
    private final String projection;
    private final String noRows;
    private final String aliases;
    private final Columns columns;

    @GuardedBy("this")
    private @Nullable RowSchema rowSchema;

    /**
     * How one piece is read.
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
     * @param values an expression over their positional names for each field that travels, hidden ones included
     * @param keyFields see {@link TableScan#keyField}
     */
    public record Columns(
            List<String> names, List<String> storedTypes, List<String> values, IntUnaryOperator keyFields) {}

    public DuckDbScan(WorkerContext context, List<Split> splits, Function<Split, Read> reads, Columns columns) {
        this.context = context;
        this.splits = List.copyOf(splits);
        this.reads = reads;
        this.columns = columns;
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
        noRows = columns.storedTypes().stream()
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
    public void createView(String name, List<Split> pieces) {
        try (DuckDbSession session = context.duckDb().session()) {
            session.execute("CREATE VIEW " + SqlText.identifier(name) + " AS " + select(name, pieces));
        }
    }

    @Override
    public String select(String name, List<Split> pieces) {
        return select(Split.joined(pieces, Long.MAX_VALUE));
    }

    @Override
    public ArrowReader open(Split split) {
        String select = select(List.of(split));
        DuckDbSession session = context.duckDb().session();
        try {
            return new SplitReader(session, split, select);
        } catch (JobException e) {
            session.close();
            throw naming(split, e);
        }
    }

    /** Files that are read alike share one call, because a union of thousands would be slow to plan. */
    private String select(List<Split> pieces) {
        Map<String, List<Read>> alike = new LinkedHashMap<>();
        for (Split piece : pieces) {
            Read read = reads.apply(piece);
            alike.computeIfAbsent(read.sql(List.of()), sql -> new ArrayList<>()).add(read);
        }
        String stored = alike.values().stream()
                .map(group -> group.get(0).sql(group.stream().map(Read::path).toList()))
                .collect(joining(" UNION ALL "));
        return "SELECT " + projection + " FROM (" + (pieces.isEmpty() ? noRows : stored) + ") AS stored(" + aliases
                + ")";
    }

    private JobException naming(Split split, JobException failure) {
        context.duckDb().checkNotCancelled();
        return failure.isRefusal()
                ? JobException.refused("Cannot read " + split.file().path() + ": " + failure.getMessage(), failure)
                : failure;
    }

    private final class SplitReader extends ForwardingReader {
        private final DuckDbSession session;
        private final Split split;
        private long rows;

        SplitReader(DuckDbSession session, Split split, String select) {
            super(session.query(select, batchRows(List.of(split))), context.allocator());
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
                throw naming(split, e);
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
