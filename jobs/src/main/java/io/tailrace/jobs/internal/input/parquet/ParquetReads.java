package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.SplitReads;
import io.tailrace.jobs.internal.input.TableColumns;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.TypeWidening;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.worker.Worker;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Reads a local file's row groups in place once they are verified, and an object's from a {@link ParquetMirror}. */
final class ParquetReads implements SplitReads {
    static final String ROW_NUMBER = "file_row_number";

    private static final int REQUESTS_PER_SPLIT = 4;

    private final TableSource source;
    private final TableColumns columns;
    private final Function<InputFile, ParquetFile> files;
    private final List<Split> rowGroups;
    private final List<DuckDbType> types;
    private final String options;
    private final Worker worker;
    private final List<Integer> queried;
    private final OnDemandMirrors mirrors;

    /**
     * @param types those of the stored columns
     * @param options the arguments of {@code read_parquet} after the files
     * @param queried the columns that DuckDB may filter, sort or aggregate; none stands for all
     */
    ParquetReads(
            InputTable table,
            Function<InputFile, ParquetFile> files,
            List<Split> rowGroups,
            List<DuckDbType> types,
            String options,
            List<Integer> queried,
            Worker worker) {
        this.source = table.source();
        this.columns = table.columns();
        this.files = files;
        this.rowGroups = rowGroups.stream().filter(group -> group.rows() > 0).toList();
        this.types = types;
        this.options = options;
        this.queried = queried;
        this.worker = worker;
        mirrors = new OnDemandMirrors(source, options);
    }

    @Override
    public Read open(Split split) {
        ParquetFile file = files.apply(split.file());
        if (split.file().isRemote()) {
            return new Read(split.file(), source.copies().lease(request(split)), before(file), after(split));
        }
        BitSet leaves = source.filter().isPresent() ? file.group().leavesOf(queried) : new BitSet();
        file.rowGroupsOf(split).forEach(group -> file.verify(group, leaves));
        return new Read(split.file(), file.pathFor(split), before(file), after(split));
    }

    @Override
    public void prefetch(Split split) {
        if (split.file().isRemote()) {
            source.copies().prefetch(request(split));
        }
    }

    private LocalCopies.Request request(Split split) {
        ParquetFile file = files.apply(split.file());
        return file.mirror(file.rowGroupSet(split), file.group().leavesRead(), REQUESTS_PER_SPLIT);
    }

    @Override
    public List<Read> keep(List<Split> splits) {
        verifyForQueries(
                splits.stream().filter(split -> !split.file().isRemote()).toList());
        Map<List<String>, Integer> scans = new HashMap<>();
        List<Read> reads = new ArrayList<>();
        for (Split split : splits) {
            ParquetFile file = files.apply(split.file());
            String before = before(file);
            String after = after(split);
            source.context().keepAlive();
            if (split.file().isRemote()) {
                int scan = scans.computeIfAbsent(List.of(before, after), sql -> mirrors.newScan());
                reads.add(new Read(
                        split.file(),
                        mirrors.add(scan, file, file.rowGroupSet(split)),
                        before + "/* scan " + scan + " */",
                        after));
            } else {
                reads.add(new Read(split.file(), file.pathFor(split), before, after));
            }
        }
        return reads;
    }

    @Override
    public Optional<Read> peek(Split split) {
        return Optional.of(split.file().isRemote() ? keep(List.of(split)).get(0) : open(split));
    }

    @Override
    public OptionalLong distinctValues(int column) {
        if (column >= types.size() || !types.get(column).children().isEmpty()) {
            return OptionalLong.empty();
        }
        return DistinctValueEstimator.estimate(rowGroups, files, column);
    }

    @Override
    public boolean copiesRows() {
        return false;
    }

    /** A query needs more checks than a split that is only read, since DuckDB uses statistics to answer it. */
    private void verifyForQueries(List<Split> chosen) {
        Queue<Runnable> checks = new ConcurrentLinkedQueue<>();
        for (Split split : chosen) {
            ParquetFile file = files.apply(split.file());
            BitSet leaves = file.group().leavesOf(queried);
            file.rowGroupsOf(split).forEach(group -> checks.add(() -> file.verify(group, leaves)));
        }
        int threads = Math.min(checks.size(), source.context().resources().threads());
        worker.tasks().runAll(Collections.nCopies(threads, () -> {
            for (Runnable check = checks.poll(); check != null; check = checks.poll()) {
                check.run();
            }
        }));
    }

    /** All the rows of a file with the schema and the folders of this one. */
    Read of(ParquetFile file, Path path) {
        return new Read(file.input(), path, before(file), options + ")");
    }

    /** One call gives all its files the first one's names and types, so the text differs where those do. */
    private String before(ParquetFile file) {
        ParquetSchemaGroup group = file.group();
        List<String> values = new ArrayList<>();
        for (ParquetColumns.Value value : group.values()) {
            int column = values.size();
            values.add(TypeWidening.convert(
                    value.sql(),
                    value.type(),
                    types.get(column),
                    "Column '" + columns.names().get(column) + "' of " + group.first()
                            + ", or of a file with its schema,"));
        }
        values.addAll(columns.folders().literals(file.input(), false));
        boolean asStored =
                values.equals(IntStream.rangeClosed(1, group.columns().nodes().size())
                        .mapToObj(n -> "#" + n)
                        .toList());
        return "SELECT " + (asStored ? "*" : String.join(", ", values)) + " FROM read_parquet(/* schema "
                + group.shape() + " */";
    }

    private String after(Split split) {
        Split all = files.apply(split.file()).rowsInLocalFile(split);
        // A bound that every row meets would still be tested on each.
        StringJoiner rows = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
        long first = split.firstRow() - all.firstRow();
        if (first > 0) {
            rows.add(ROW_NUMBER + " >= " + first);
        }
        if (first + split.rows() < all.rows()) {
            rows.add(ROW_NUMBER + " < " + (first + split.rows()));
        }
        if (rows.length() > 0) {
            // This optimizer crashes on a top-N over a filter on row numbers.
            source.context().duckDb().alwaysDisableOptimizer("late_materialization");
        }
        return options + ")" + rows;
    }
}
