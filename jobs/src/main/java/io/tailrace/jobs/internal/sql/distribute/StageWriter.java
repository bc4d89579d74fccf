package io.tailrace.jobs.internal.sql.distribute;

import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.algebra.ColumnRegistry;
import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import io.tailrace.jobs.internal.sql.algebra.RelNode;
import io.tailrace.jobs.internal.sql.algebra.UniqueNames;
import io.tailrace.jobs.internal.sql.distribute.PlacedRows.Spread;
import io.tailrace.jobs.internal.sql.plan.GeneratedJob;
import io.tailrace.jobs.internal.sql.script.ExchangeClause.Routing;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Writes the job's text. Each exchange ends a stage, and yields the rows as the next stage reads them. */
final class StageWriter {
    private final ColumnRegistry registry;
    private final PlannerLimits limits;
    private final UniqueNames names;
    private final StringBuilder text = new StringBuilder();
    private final Map<String, GeneratedJob.StageNote> stages = new LinkedHashMap<>();
    private final Map<GeneratedJob.TableRead, String> tables = new LinkedHashMap<>();
    private final Set<String> gathered = new LinkedHashSet<>();

    /** Drops rows whose column has no value of the other stage's column. */
    record KeyFilter(RelColumn column, PlacedRows stage, RelColumn stageColumn) {}

    /** @param names has those of the job's tables, and of the stages of earlier plans */
    StageWriter(ColumnRegistry registry, PlannerLimits limits, UniqueNames names) {
        this.registry = registry;
        this.limits = limits;
        this.names = names;
    }

    /** The name under which a stage reads all of a table, or its worker's share. */
    String table(String name, boolean whole) {
        return SqlText.identifier(tables.computeIfAbsent(
                new GeneratedJob.TableRead(name, whole), read -> names.next((whole ? "all_of_" : "share_of_") + name)));
    }

    /** The columns whose equal values an exchange sends to one worker. */
    List<RelColumn> hashable(List<RelColumn> columns) {
        return columns.stream()
                .distinct()
                .filter(column -> registry.typed(column).hashKind().isPresent())
                .toList();
    }

    /** Brings the rows to worker 0 if they are not there. */
    PlacedRows gather(PlacedRows rows, boolean keepOrder, String reason) {
        if (!rows.isSpread()) {
            return rows;
        } else if (!keepOrder || !rows.spread().inInputOrder()) {
            return store(rows, reason);
        }
        RelColumn worker = registry.declare("worker", "INTEGER");
        GeneratedJob.StageNote note =
                note(rows, reason + ", in the order of the input").routed(Routing.BY_RANK, "");
        return send(rows.adding(Map.of(worker, "0")), "merge(" + worker + ")", note, Spread.ON_ONE_WORKER)
                .keeping(Set.copyOf(rows.columns()));
    }

    /** Gathers rows for an operator that cannot be spread, and says so in the summary unless they are few. */
    PlacedRows gatherFor(String operator, PlacedRows rows, boolean keepOrder) {
        if (rows.isSpread() && rows.estimatedRows() >= limits.smallRows()) {
            gathered.add("Rows from " + rows.origin().table() + " were gathered on worker 0 for " + operator + ".");
        }
        return gather(rows, keepOrder, "for " + operator);
    }

    /** Ends the stage with a gather, even if its rows are on worker 0 already. */
    PlacedRows store(PlacedRows rows, String reason) {
        return send(rows, "gather", note(rows, reason), Spread.ON_ONE_WORKER);
    }

    /** @param order plain columns that can be merged */
    PlacedRows merge(PlacedRows rows, List<RelNode.Ordering> order) {
        Set<String> seen = new HashSet<>();
        List<RelNode.Ordering> keys =
                order.stream().filter(key -> seen.add(key.value().toString())).toList();
        return send(
                rows,
                "merge(" + PlacedRows.list(keys) + ")",
                note(rows, "each worker sorts its rows for ORDER BY"),
                Spread.ON_ONE_WORKER);
    }

    PlacedRows roundRobin(PlacedRows rows, String reason) {
        return send(rows, "round-robin", note(rows, reason), Spread.ANYHOW);
    }

    PlacedRows hash(PlacedRows rows, List<RelColumn> keys, String reason) {
        return hash(rows, keys, note(rows, reason), Optional.empty());
    }

    PlacedRows hash(PlacedRows rows, List<RelColumn> keys, GeneratedJob.StageNote note, Optional<KeyFilter> filter) {
        String directives = "hash(" + PlacedRows.list(keys) + ")"
                + filter.map(by -> "\n-- filter: " + by.column() + " in "
                                + by.stage().from() + "." + by.stageColumn())
                        .orElse("");
        return send(rows, directives, note, note.routing() == Routing.PLAIN ? Spread.hashedBy(keys) : Spread.ANYHOW);
    }

    /** Brings together the rows that are equal in the keys, on worker 0 if none of those can be hashed. */
    PlacedRows colocate(PlacedRows rows, List<RelColumn> keys, String operator) {
        if (rows.spread().colocates(keys)) {
            return rows;
        }
        List<RelColumn> hashed = hashable(keys);
        return hashed.isEmpty()
                ? gatherFor(
                        operator + (keys.isEmpty() ? " of all the rows" : " by keys that cannot be hashed"),
                        rows,
                        false)
                : hash(rows, hashed, "for " + operator);
    }

    /** The result may only be a side of a join, since every worker has all of it. */
    PlacedRows broadcast(PlacedRows rows, GeneratedJob.StageNote note) {
        return send(rows, "broadcast", note, Spread.ON_ONE_WORKER);
    }

    static GeneratedJob.StageNote note(PlacedRows rows, String reason) {
        return new GeneratedJob.StageNote(
                reason, (long) rows.estimatedRows(), Routing.PLAIN, "", GeneratedJob.StageNote.UNMEASURED, 0);
    }

    private PlacedRows send(PlacedRows rows, String directives, GeneratedJob.StageNote note, Spread received) {
        String name = names.next(rows.origin().step());
        stages.put(name, note);
        text.append("-- exchange: " + directives + (rows.origin().isPartial() ? "\n-- partial" : "") + "\nCREATE VIEW "
                + SqlText.identifier(name) + " AS " + rows.select("", rows.columns()) + ";\n");
        return PlacedRows.of(
                SqlText.identifier(name),
                rows.columns(),
                received,
                rows.origin().after("forward", rows.estimatedRows()));
    }

    String text() {
        return text.toString();
    }

    Map<String, GeneratedJob.StageNote> stages() {
        return stages;
    }

    Map<String, GeneratedJob.TableRead> tables() {
        return tables.entrySet().stream().collect(Collectors.toMap(Map.Entry::getValue, Map.Entry::getKey));
    }

    /** A sentence for each operator that worker 0 runs alone on many rows. */
    List<String> gathered() {
        return List.copyOf(gathered);
    }
}
