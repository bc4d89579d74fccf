package io.tailrace.jobs.internal.sql.plan;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.input.format.InputFormats;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** A job's tables, each of which a statement sees whole, as this worker's share, or with no rows. */
public final class TableCatalog {
    /** How much of a table a statement sees. */
    public enum Extent {
        NONE,
        SHARE,
        WHOLE
    }

    /** Which of the workers, or of a stage's tasks, reads a table. */
    public record Share(int index, int count) {
        public static Share of(WorkerContext context) {
            return new Share(context.rank(), context.workers());
        }
    }

    private final WorkerContext context;
    private final Set<String> given;
    private final Map<String, InputTable> tables = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final Map<String, TableScan> scans = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final Map<String, GeneratedJob.TableRead> aliases = new ConcurrentHashMap<>();
    private final Map<String, String> selects = new HashMap<>();
    private volatile int maxBatchRows = Integer.MAX_VALUE;

    public TableCatalog(Map<String, List<String>> inputs, WorkerContext context) {
        this.context = context;
        this.given = Set.copyOf(inputs.keySet());
        tables.putAll(InputFormats.openAll(inputs, context));
    }

    public boolean has(String name) {
        return tables.containsKey(name);
    }

    /** Adds a table before the types are resolved. It is no part of the {@link #identity}. */
    public void add(String name, InputTable table) {
        tables.put(name, table);
    }

    public void remove(String name) {
        tables.remove(name);
        scans.remove(name);
    }

    public List<InputTable> all() {
        return List.copyOf(tables.values());
    }

    public Map<String, String> identity() {
        Map<String, String> identity = new LinkedHashMap<>();
        tables.entrySet().stream()
                .filter(table -> given.contains(table.getKey()))
                .forEach(table ->
                        identity.put("table " + table.getKey(), table.getValue().identity()));
        return identity;
    }

    /** A collective step: resolves the types of the tables that the job names, and fits DuckDB to the size of their rows. */
    public void resolveTypes(Worker worker, SqlScript script) throws Exception {
        long inputBytes = tables.values().stream()
                .mapToLong(table -> table.input().bytes())
                .sum();
        TableScan.Needs needs = TableScan.Needs.typed(
                context.runsTasks() ? TaskSizes.scannedAtOnce(inputBytes, context) : Long.MAX_VALUE);
        for (Map.Entry<String, InputTable> table : tables.entrySet()) {
            if (script.mayUse(table.getKey())) {
                scans.put(table.getKey(), table.getValue().scan(worker, needs));
            }
        }
        int threads = context.resources().threads();
        for (TableScan scan : scans.values()) {
            ScanFootprint footprint = scan.footprint();
            threads = Math.min(threads, footprint.maxReaders(context.resources().duckDbBytes()));
            maxBatchRows = Math.min(maxBatchRows, footprint.batchRows());
        }
        context.duckDb().useThreads(threads);
    }

    /** How many rows of the table with the largest rows fit in a batch. */
    public int maxBatchRows() {
        return maxBatchRows;
    }

    /** The tables that the job names. */
    public Set<String> names() {
        return scans.keySet();
    }

    /** From now on, the tables can also be read by these names. */
    void addAliases(Map<String, GeneratedJob.TableRead> more) {
        aliases.putAll(more);
    }

    /** The table that a name stands for, unless it is a stage's. */
    public Optional<String> table(String name) {
        GeneratedJob.TableRead alias = aliases.get(name);
        return alias != null ? Optional.of(alias.table()) : Optional.of(name).filter(scans::containsKey);
    }

    /** Whether the name stands for all of a table, even on a worker that reads only its share of the others. */
    public boolean isReadWhole(String name) {
        GeneratedJob.TableRead alias = aliases.get(name);
        return alias != null && alias.whole();
    }

    /** The table's columns as SQL sees them. */
    public List<SqlColumn> columns(String name, DuckDbSession session) throws IOException {
        RowSchema schema = scan(name).rowSchema();
        return schema.sqlTypes().isEmpty()
                ? SqlColumn.describe(session, noRows(name))
                : IntStream.range(0, schema.sqlTypes().size())
                        .mapToObj(i ->
                                new SqlColumn(schema.schema().getFields().get(i).getName(), schema.typeOf(i)))
                        .toList();
    }

    /** Exact, but for Arrow files, whose rows are not counted before they are read. */
    public long estimatedRows(String name) {
        List<Split> splits = scan(name).splits();
        long counted = splits.stream().mapToLong(Split::rows).sum();
        return counted > 0 || !requireNonNull(tables.get(name)).format().isArrow()
                ? counted
                : uncompressedBytes(name)
                        / Long.BYTES
                        / Math.max(1, scan(name).rowSchema().names().size());
    }

    public long uncompressedBytes(String name) {
        return scan(name).splits().stream().mapToLong(Split::uncompressedBytes).sum();
    }

    /** A guess at a column's distinct values, where the table's format allows a cheap one. */
    public OptionalLong distinctValues(String name, int column) {
        return scan(name).distinctValues(column);
    }

    /** A SELECT over a few evenly spaced splits, if the table's format makes that cheap. */
    public Optional<String> sample(String name, int maxSplits) {
        return scan(name).sample(maxSplits);
    }

    String noRows(String name) throws IOException {
        return select(name, Extent.NONE);
    }

    private TableScan scan(String name) {
        return requireNonNull(scans.get(table(name).orElseThrow()));
    }

    /** The table's columns with the Arrow types that its files declare. */
    RowSchema declaredSchema(String name) {
        return requireNonNull(tables.get(name)).forOutput(requireNonNull(scans.get(name)));
    }

    /** Says in the summary that a result lacks the metadata by which pandas and GeoPandas restore a table's types. */
    public void noteLostMetadata() {
        for (String name : names()) {
            List<String> keys = declaredSchema(name).schema().getCustomMetadata().keySet().stream()
                    .filter(key -> key.equals("pandas") || key.equals("geo"))
                    .toList();
            if (!keys.isEmpty()) {
                context.note("The result does not have table " + name + "'s metadata (" + String.join(", ", keys)
                        + "), so a reader sees only its columns' SQL types.");
            }
        }
    }

    /** Whether more than one worker's share of the table has rows, as far as is known without reading them. */
    public boolean isSplit(String name) {
        TableScan scan = scan(name);
        boolean counted = scan.splits().stream().anyMatch(split -> split.rows() > 0);
        return IntStream.range(0, context.workers())
                        .filter(rank -> scan.share(rank, context.workers()).stream()
                                .anyMatch(split -> !counted || split.rows() > 0))
                        .count()
                > 1;
    }

    /** The approximate size in the files of that extent of the table. */
    public long bytes(String name, Extent extent, Share share) {
        return splits(name, actual(name, extent, share), share).stream()
                .mapToLong(Split::bytes)
                .sum();
    }

    /** A SELECT that any session can run any number of times. Thread-safe. */
    public String select(String name, Extent extent) throws IOException {
        return select(name, extent, Share.of(context));
    }

    /** Like {@link #select(String, Extent)}, for any share. */
    public synchronized String select(String name, Extent extent, Share share) throws IOException {
        Extent actual = actual(name, extent, share);
        String view = viewOf(name, actual, share);
        String select = selects.get(view);
        if (select == null) {
            select = scan(name).select(view, splits(name, actual, share));
            selects.put(view, select);
        }
        return select;
    }

    private String viewOf(String name, Extent actual, Share share) {
        String part = actual == Extent.SHARE ? actual + " " + share.index() + "/" + share.count() : actual.toString();
        return ("tailrace " + part + " of " + table(name).orElseThrow()).toLowerCase(Locale.ROOT);
    }

    /** Frees the copies of a share of each table, in DuckDB or on the disk, once the task that reads it has ended. */
    public synchronized void release(Share share) {
        for (String name : names()) {
            String view = viewOf(name, Extent.SHARE, share);
            if (selects.remove(view) != null) {
                scan(name).release(view);
            }
        }
    }

    /** The rows of these splits of a table before any filter, once they have been read. */
    public long rowsIn(String name, List<Split> splits) {
        return splits.stream().mapToLong(scan(name)::rowsIn).sum();
    }

    /** All of a table's splits. */
    public List<Split> splits(String name) {
        return scan(name).splits();
    }

    /** Makes sure that this process has cut the tables as the one that planned the job did. */
    public void expectSplits() throws Exception {
        for (String name : names()) {
            TaskSizes.expectSplits(requireNonNull(tables.get(name)), scan(name), context);
        }
    }

    private Extent actual(String name, Extent wanted, Share share) {
        return wanted == Extent.SHARE && (share.count() == 1 || isReadWhole(name)) ? Extent.WHOLE : wanted;
    }

    private List<Split> splits(String name, Extent extent, Share share) {
        TableScan scan = scan(name);
        return switch (extent) {
            case NONE -> List.of();
            case SHARE -> scan.share(share.index(), share.count());
            case WHOLE -> scan.splits();
        };
    }
}
