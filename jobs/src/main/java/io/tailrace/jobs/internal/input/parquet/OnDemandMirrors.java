package io.tailrace.jobs.internal.input.parquet;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Mirrors that any statement may read. They start as footers, and before each statement runs, they get the columns and
 * row groups that its plan reads. A plan does not name its files, so the columns of each scan have names of their own.
 * Thread-safe.
 */
final class OnDemandMirrors {
    private static final AtomicInteger SCAN_IDS = new AtomicInteger();
    private static final String NAME = "tailrace_(\\d{1,9})_(\\d{1,6})";
    private static final Pattern COLUMN = Pattern.compile(NAME);
    private static final Pattern READS_NO_ROWS = Pattern.compile(
            "(?i)\\s*(EXPLAIN(?!\\W+ANALY[SZ]E)|DESCRIBE|DROP|SET (SESSION|GLOBAL)|CREATE (OR REPLACE )?(TEMP(ORARY)? )?(VIEW|MACRO))\\b");

    /** DuckDB runs a query to find a pivot's columns before it plans the rest. */
    private static final Pattern HAS_NO_PLAN = Pattern.compile("(?i)^\\s*EXPLAIN|\\bPIVOT(_WIDER)?\\b");

    /** What is left of a filter without these is nothing if it only compares columns with constants. */
    private static final Pattern SIMPLE_TOKEN = Pattern.compile("'[^'\\\\]*+(''[^'\\\\]*+)*+'|" + NAME
            + "(\\.[a-z_]\\w*)*|::[A-Z_]+( WITH TIME ZONE)?|-?\\d+(\\.\\d+)?|[<>]=?|=| (AND|IN) |[(), ]");

    private final TableSource source;
    private final String readOptions;
    private final Map<Integer, List<ParquetMirror>> scans = new ConcurrentHashMap<>();
    private final AtomicBoolean listening = new AtomicBoolean();

    OnDemandMirrors(TableSource source, String readOptions) {
        this.source = source;
        this.readOptions = readOptions;
    }

    /** Begins a set of mirrors that one {@code read_parquet} reads, and returns its id. */
    int newScan() {
        if (listening.compareAndSet(false, true)) {
            source.context().duckDb().beforeEachStatement(this::fetchFor);
        }
        int scan = SCAN_IDS.incrementAndGet();
        scans.put(scan, Collections.synchronizedList(new ArrayList<>()));
        return scan;
    }

    LocalCopies.Lease add(int scan, ParquetFile file, BitSet rowGroups) {
        Path path = source.copies().newPath(file.input().location());
        try {
            ParquetMirror mirror = new ParquetMirror(file, rowGroups, path, names(scan));
            List<ParquetMirror> mirrors = requireNonNull(scans.get(scan));
            mirrors.add(mirror);
            return new LocalCopies.Lease(path, () -> {
                mirrors.remove(mirror);
                mirror.discard(source.copies());
            });
        } catch (IOException e) {
            throw LocalCopies.cannotCopy(file.input().location(), e);
        }
    }

    private static IntFunction<String> names(int scan) {
        return column -> "tailrace_" + scan + "_" + column;
    }

    private void fetchFor(DuckDbSession session, String statement) {
        if (READS_NO_ROWS.matcher(statement).lookingAt()) {
            return;
        }
        List<Fetch> fetches = new ArrayList<>();
        if (HAS_NO_PLAN.matcher(statement).find()) {
            scans.values()
                    .forEach(mirrors -> List.copyOf(mirrors)
                            .forEach(mirror -> fetches.add(new Fetch(
                                    mirror,
                                    mirror.rowGroups(),
                                    mirror.file().group().leavesRead()))));
        } else {
            plan(session, statement).forEach(scan -> addFetches(scan, fetches));
        }
        int requests = Math.max(2, Concurrently.REQUESTS / Math.max(1, fetches.size()));
        Concurrently.forEach(fetches, Concurrently.REQUESTS, fetch -> {
            String location = fetch.mirror.file().input().location();
            try {
                fetch.mirror.fetch(
                        fetch.rowGroups,
                        fetch.leaves,
                        requests,
                        bytes -> source.copies().reserve(bytes, location));
            } catch (IOException e) {
                throw LocalCopies.cannotCopy(location, e);
            }
        });
    }

    private record Fetch(ParquetMirror mirror, BitSet rowGroups, BitSet leaves) {}

    /** A statement that cannot be bound reads nothing, and gives its own error. */
    private static List<ParquetPlans.Scan> plan(DuckDbSession session, String statement) {
        try {
            return ParquetPlans.scans(session, statement);
        } catch (JobException e) {
            if (!DuckDbErrors.is(e, DuckDbErrors.Kind.STATEMENT)) {
                throw e;
            }
            return List.of();
        }
    }

    private void addFetches(ParquetPlans.Scan scan, List<Fetch> fetches) {
        Map<Integer, BitSet> columns = new HashMap<>();
        for (Matcher name = COLUMN.matcher(scan.description()); name.find(); ) {
            columns.computeIfAbsent(Integer.valueOf(name.group(1)), id -> new BitSet())
                    .set(Integer.parseInt(name.group(2)));
        }
        // The scan is sure to skip what the optimizer would only for plain comparisons.
        String condition = scan.filters().stream()
                .filter(filter -> SIMPLE_TOKEN.matcher(filter).replaceAll("").isEmpty())
                .collect(joining(" AND "));
        columns.forEach((id, named) -> {
            for (ParquetMirror mirror : List.copyOf(scans.getOrDefault(id, List.of()))) {
                BitSet rowGroups = condition.isEmpty()
                        ? mirror.rowGroups()
                        : ParquetPlans.mayMatch(
                                mirror.file().input(),
                                mirror.rowGroups(),
                                names(id),
                                path -> "FROM read_parquet(" + SqlText.files(List.of(path)) + readOptions + ") WHERE "
                                        + condition,
                                source);
                fetches.add(new Fetch(mirror, rowGroups, mirror.file().group().leavesOfOwn(named.stream())));
            }
        });
    }
}
