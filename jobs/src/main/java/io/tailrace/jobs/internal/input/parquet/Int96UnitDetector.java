package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.SplitReads;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.worker.Worker;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Picks the unit for INT96 timestamps. Spark and Hive write them for any year, and Impala and old Arrow to the
 * nanosecond, while 64 bits hold either but not both. So the values decide.
 */
final class Int96UnitDetector {
    private static final String MICROS = "timestamp";
    private static final String NANOS = "timestamp_ns";

    /** Of these bytes of row groups, one column is fetched at a time. */
    private static final long MAX_PART_BYTES = 256 << 20;

    private Int96UnitDetector() {}

    /** A column, with its file, that needs each unit. */
    record Findings(@Nullable String needsNanos, @Nullable String needsMicros) {}

    /** A collective step, in which each worker looks at its share of the files. Returns DuckDB's name for the unit. */
    static String detect(Worker worker, List<ParquetFile> share, LocalCopies copies) throws Exception {
        List<Findings> findings = worker.collectives().allGather("int96", Findings.class, () -> {
            try (DuckDbSession session = worker.context().duckDb().session()) {
                return new Findings(
                        find(session, share, copies, NANOS, "isfinite(%1$s) AND epoch_ns(%1$s) %% 1000 <> 0"),
                        find(session, share, copies, MICROS, "year(%s) NOT BETWEEN 1678 AND 2261"));
            }
        });
        Optional<String> needsNanos = findings.stream()
                .flatMap(found -> Stream.ofNullable(found.needsNanos()))
                .findFirst();
        Optional<String> needsMicros = findings.stream()
                .flatMap(found -> Stream.ofNullable(found.needsMicros()))
                .findFirst();
        if (needsNanos.isPresent() && needsMicros.isPresent()) {
            throw JobException.refused("The INT96 timestamps cannot be kept, because column " + needsNanos.get()
                    + " has nanoseconds and column " + needsMicros.get()
                    + " has years outside 1678 to 2261: save them in microseconds.");
        }
        return needsNanos.isPresent() ? NANOS : MICROS;
    }

    /** Names a column that has a timestamp which meets the condition when read in that unit. */
    private static @Nullable String find(
            DuckDbSession session, List<ParquetFile> files, LocalCopies copies, String unit, String condition) {
        for (ParquetFile file : files) {
            ParquetColumns stored = file.group().columns();
            for (int column : file.group().int96()) {
                ParquetNode node = stored.nodes().get(column);
                String test = any(
                        stored.readTypes().get(column),
                        "#" + (column + 1),
                        node.leaves().iterator(),
                        condition);
                for (Supplier<LocalCopies.Lease> part : parts(file, column, copies)) {
                    // An aggregate, since statistics could skip the rows of a filter.
                    try (SplitReads.Read read = new SplitReads.Read(
                            file.input(),
                            part.get(),
                            "SELECT bool_or(" + test + ") FROM read_parquet(",
                            ", hive_partitioning = false, int96_as = '" + unit + "')")) {
                        if (session.texts(read.sql()).get(0).contains("true")) {
                            return "'" + node.element().getName() + "' of " + file.input();
                        }
                    }
                }
            }
        }
        return null;
    }

    /** The local files that hold all of a column's values: the file itself, or a mirror of each few row groups. */
    private static List<Supplier<LocalCopies.Lease>> parts(ParquetFile file, int column, LocalCopies copies) {
        if (!file.input().isRemote()) {
            return List.of(() -> new LocalCopies.Lease(file.pathForAllValues(), () -> {}));
        }
        BitSet leaves = file.group().leavesOfOwn(IntStream.of(column));
        return Split.joined(file.rowGroups(), MAX_PART_BYTES).stream()
                .<Supplier<LocalCopies.Lease>>map(split ->
                        () -> copies.lease(file.mirror(file.rowGroupSet(split), leaves, Concurrently.REQUESTS)))
                .toList();
    }

    /** Whether any INT96 within the value meets the condition. */
    private static String any(DuckDbType type, String value, Iterator<ParquetNode> leaves, String condition) {
        if (type.children().isEmpty()) {
            return ParquetColumns.isInt96(leaves.next()) ? "(" + condition.formatted(value) + ")" : "false";
        }
        if (type.labels().isEmpty()) {
            return "list_bool_or(list_transform(" + (type.isList() ? value : "map_entries(" + value + ")")
                    + ", lambda element: " + any(type.children().get(0), "element", leaves, condition) + "))";
        }
        StringJoiner tests = new StringJoiner(" OR ", "(", ")");
        for (int i = 0; i < type.children().size(); i++) {
            tests.add(any(
                    type.children().get(i), "struct_extract_at(" + value + ", " + (i + 1) + ")", leaves, condition));
        }
        return tests.toString();
    }
}
