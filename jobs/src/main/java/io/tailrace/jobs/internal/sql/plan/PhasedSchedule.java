package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.sql.script.Directive;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Delays a stage that its reader will not scan until other stages have finished, such as the probe side of a join. Started at
 * once, it would fill its receivers and be spilled.
 *
 * <p>A wrong guess at DuckDB's order costs only that spill. No wait is added that would close a cycle.
 */
public final class PhasedSchedule {
    private final Map<String, Set<String>> startsAfter = new HashMap<>();
    private final Map<String, Set<String>> awaitedFilters = new HashMap<>();
    /** The stages that must finish before each stage can. */
    private final Map<String, Set<String>> dependencies = new HashMap<>();

    /** The exchanges are in topological order, producers first. */
    PhasedSchedule(List<StageExchange> exchanges, SqlFragment result) {
        for (StageExchange exchange : exchanges) {
            exchange.readers().stream()
                    .filter(reader -> !reader.equals(result))
                    .forEach(reader -> edges(dependencies, reader.name())
                            .add(exchange.stage().name()));
        }
        for (StageExchange exchange : exchanges) {
            for (Directive.Filter filter : exchange.stage().filters()) {
                addWait(awaitedFilters, exchange.stage().name(), filter.stage());
            }
        }
        Map<String, Long> outputs =
                exchanges.stream().collect(Collectors.groupingBy(c -> c.stage().name(), Collectors.counting()));
        for (int i = exchanges.size() - 1; i >= 0; i--) {
            StageExchange exchange = exchanges.get(i);
            String stage = exchange.stage().name();
            if (outputs.getOrDefault(stage, 0L) == 1 && !exchange.isMaterializedOn(0)) {
                readFirst(exchange, exchanges).stream()
                        .filter(outputs::containsKey)
                        .forEach(other -> addWait(startsAfter, stage, other));
            }
        }
    }

    /** The stages that the exchange's only reader waits for, or reads, before it reads this exchange. */
    private List<String> readFirst(StageExchange exchange, List<StageExchange> exchanges) {
        SqlFragment reader = exchange.readers().get(0);
        List<String> first = new ArrayList<>(
                reader.buildsBefore().getOrDefault(exchange.stage().name(), List.of()));
        first.addAll(edges(startsAfter, reader.name()));
        exchanges.stream()
                .filter(other -> other.readers().contains(reader) && other.isMaterializedOn(0))
                .forEach(stored -> first.add(stored.stage().name()));
        return first;
    }

    private void addWait(Map<String, Set<String>> waits, String stage, String awaited) {
        Set<String> seen = new HashSet<>(Set.of(awaited));
        Deque<String> open = new ArrayDeque<>(seen);
        while (!open.isEmpty()) {
            edges(dependencies, open.pop()).stream().filter(seen::add).forEach(open::push);
        }
        if (!seen.contains(stage)) {
            edges(waits, stage).add(awaited);
            edges(dependencies, stage).add(awaited);
        }
    }

    private static Set<String> edges(Map<String, Set<String>> map, String stage) {
        return map.computeIfAbsent(stage, none -> new LinkedHashSet<>());
    }

    /** The stages that must have sent all their rows before this one starts. */
    public Set<String> startsAfter(Stage stage) {
        return startsAfter.getOrDefault(stage.name(), Set.of());
    }

    /** Whether the stage should wait for a filter from the other, which it should not if the other waits for it. */
    public boolean awaitsFilter(Stage stage, String from) {
        return awaitedFilters.getOrDefault(stage.name(), Set.of()).contains(from);
    }
}
