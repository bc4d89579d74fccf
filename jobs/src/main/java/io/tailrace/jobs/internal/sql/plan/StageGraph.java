package io.tailrace.jobs.internal.sql.plan;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A checked job: its fragments, and the exchanges between them. It is the same on every worker. */
public final class StageGraph {
    private final SqlScript script;
    private final Provenance provenance;
    private final Map<String, Stage> stages = new LinkedHashMap<>();
    private final SqlFragment result;
    private final Map<String, List<String>> warnings;
    private final List<StageExchange> exchanges = new ArrayList<>();
    private final List<Integer> orderedColumns;
    private final PhasedSchedule phases;

    /** How the stages came about. */
    public sealed interface Provenance {
        /** The user wrote them. */
        record Written() implements Provenance {}

        /** The planner wrote them. */
        record Planned(GeneratedJob job) implements Provenance {}

        /** A plain job has none, for a reason that is a clause. */
        record Unspread(String reason) implements Provenance {}
    }

    /** @param result the closing SELECT, or the reader of a closing stage */
    StageGraph(
            SqlScript script,
            Provenance provenance,
            List<Stage> stages,
            SqlFragment result,
            List<Integer> orderedColumns,
            Map<String, List<String>> warnings) {
        this.script = script;
        this.provenance = provenance;
        this.orderedColumns = orderedColumns;
        this.result = result;
        this.warnings = warnings;
        stages.forEach(stage -> this.stages.put(stage.name(), stage));
        List<SqlFragment> running = new ArrayList<>(List.of(result));
        for (int i = stages.size() - 1; i >= 0; i--) {
            Stage stage = stages.get(i);
            List<SqlFragment> readers = running.stream()
                    .filter(fragment -> fragment.scans().containsKey(stage.name()))
                    .toList();
            if (!readers.isEmpty()) {
                running.add(0, stage.fragment());
                exchanges.addAll(0, connect(stage, readers));
            }
        }
        phases = new PhasedSchedule(exchanges, result);
    }

    /** A reader that worker 0 runs alone needs all the rows, so they go straight there. */
    private List<StageExchange> connect(Stage stage, List<SqlFragment> readers) {
        List<SqlFragment> everywhere =
                readers.stream().filter(fragment -> !fragment.singleNode()).toList();
        List<SqlFragment> singleNode =
                readers.stream().filter(SqlFragment::singleNode).toList();
        boolean broadcasts = stage.clause().kind() == ExchangeClause.Kind.BROADCAST;
        // The files of a closing stage hold each row once.
        if (everywhere.isEmpty() || stage.clause().gathers() || (broadcasts && readers.equals(List.of(result)))) {
            return List.of(new StageExchange(stage.name(), stage, false, readers));
        } else if (singleNode.isEmpty() || broadcasts) {
            return List.of(new StageExchange(stage.name(), stage, true, readers));
        }
        return List.of(
                new StageExchange(stage.name(), stage, true, everywhere),
                new StageExchange(stage.name() + " (to worker 0)", stage, false, singleNode));
    }

    public Provenance provenance() {
        return provenance;
    }

    public Optional<GeneratedJob> generated() {
        return provenance instanceof Provenance.Planned planned ? Optional.of(planned.job()) : Optional.empty();
    }

    /** Whether the user's statements run as they are, in one DuckDB. */
    public boolean isUnspread() {
        return provenance instanceof Provenance.Unspread;
    }

    /** The user's statement that a fragment comes from. */
    public SqlStatement source(SqlFragment fragment) {
        return generated().isPresent() ? script.last() : fragment.statement();
    }

    /** The user's statements. */
    public SqlScript script() {
        return script;
    }

    /** All the stages, in the file's order. */
    public List<Stage> stages() {
        return List.copyOf(stages.values());
    }

    /** The stages on which the result depends. As in one DuckDB, a view that nothing reads does not run. */
    public List<Stage> needed() {
        return stages().stream().filter(stage -> !outputs(stage).isEmpty()).toList();
    }

    public Stage stage(String name) {
        return requireNonNull(stages.get(name));
    }

    public SqlFragment result() {
        return result;
    }

    /** Why the pieces of a partial stage cannot be combined, as whole sentences. */
    public List<String> warnings(Stage stage) {
        return warnings.getOrDefault(stage.name(), List.of()).stream()
                .map(problem -> "Partial stage '" + stage.name() + "' " + problem)
                .toList();
    }

    /** The indexes of the result's columns in the last statement's ORDER BY. */
    public List<Integer> orderedColumns() {
        return orderedColumns;
    }

    public List<StageExchange> exchanges() {
        return List.copyOf(exchanges);
    }

    public List<StageExchange> outputs(Stage stage) {
        return exchanges.stream()
                .filter(exchange -> exchange.stage().name().equals(stage.name()))
                .toList();
    }

    public List<StageExchange> inputs(SqlFragment fragment) {
        return exchanges.stream()
                .filter(exchange -> exchange.readers().contains(fragment))
                .toList();
    }

    public Optional<StageExchange> input(SqlFragment fragment, String stage) {
        return inputs(fragment).stream()
                .filter(exchange -> exchange.stage().name().equals(stage))
                .findFirst();
    }

    public PhasedSchedule schedule() {
        return phases;
    }
}
