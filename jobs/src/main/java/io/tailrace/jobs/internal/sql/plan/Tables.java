package io.tailrace.jobs.internal.sql.plan;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.input.Scan;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.Table;
import io.tailrace.jobs.internal.sql.script.Script;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** A job's tables, each of which a statement sees whole, as this worker's share, or with no rows. */
public final class Tables {
    /** How much of a table a statement sees. */
    public enum Extent {
        NONE,
        SHARE,
        WHOLE
    }

    private final Workspace workspace;
    private final Map<String, Table> tables = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final Map<String, Scan> scans = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final Map<String, String> selects = new HashMap<>();

    public Tables(Map<String, List<String>> inputs, Workspace workspace) {
        this.workspace = workspace;
        inputs.forEach((name, paths) -> tables.put(name, Table.open(paths, workspace)));
    }

    public List<Table> all() {
        return List.copyOf(tables.values());
    }

    public Map<String, String> identity() {
        Map<String, String> identity = new LinkedHashMap<>();
        tables.forEach((name, table) -> identity.put("table " + name, table.identity()));
        return identity;
    }

    /** A collective step: settles the types of the tables that the job names. */
    public void settle(Worker worker, Script script) throws Exception {
        for (Map.Entry<String, Table> table : tables.entrySet()) {
            if (script.statements().stream().anyMatch(statement -> statement.mayUse(table.getKey()))) {
                scans.put(table.getKey(), table.getValue().scan(worker, Scan.Needs.typed()));
            }
        }
    }

    /** The tables that the job names. */
    public Set<String> names() {
        return scans.keySet();
    }

    /** About how many bytes of files that much of the table is. */
    public long bytes(String name, Extent extent) {
        return splits(name, extent).stream().mapToLong(Split::bytes).sum();
    }

    /** A SELECT that any session can run any number of times. Thread-safe. */
    public synchronized String select(String name, Extent extent) throws IOException {
        Extent actual = extent == Extent.SHARE && workspace.workers() == 1 ? Extent.WHOLE : extent;
        String view = ("tailrace " + actual + " of " + name).toLowerCase(Locale.ROOT);
        String select = selects.get(view);
        if (select == null) {
            select = requireNonNull(scans.get(name)).select(view, splits(name, actual));
            selects.put(view, select);
        }
        return select;
    }

    private List<Split> splits(String name, Extent extent) {
        Scan scan = requireNonNull(scans.get(name));
        return switch (extent) {
            case NONE -> List.of();
            case SHARE -> scan.share(workspace.rank(), workspace.workers());
            case WHOLE -> scan.splits();
        };
    }
}
