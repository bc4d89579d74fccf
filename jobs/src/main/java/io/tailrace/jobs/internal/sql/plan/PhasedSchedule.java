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
 * Holds back a stage whose reader will not look at it until others have ended, as the probe side of a join. Started at
 * once, it would fill its receivers and be spilled.
 *
 * <p>A wrong guess at DuckDB's order costs only that spill. No wait is added that would close a cycle.
 */
final class PhasedSchedule {
    private final Map<String, Set<String>> startsAfter = new HashMap<>();
    private final Map<String, Set<String>> awaitedFilters = new HashMap<>();
    /** What each stage cannot end without. */
    private final Map<String, Set<String>> needs = new HashMap<>();

    /** Takes the channels with each stage's before those of its readers. */
    PhasedSchedule(List<StageExchange> channels, List<SqlFragment> results) {
        for (StageExchange channel : channels) {
            channel.readers().stream()
                    .filter(reader -> !results.contains(reader))
                    .forEach(reader ->
                            at(needs, reader.name()).add(channel.stage().name()));
        }
        for (StageExchange channel : channels) {
            for (Directive.Filter filter : channel.stage().filters()) {
                addWait(awaitedFilters, channel.stage().name(), filter.stage());
            }
        }
        Map<String, Long> outputs =
                channels.stream().collect(Collectors.groupingBy(c -> c.stage().name(), Collectors.counting()));
        for (int i = channels.size() - 1; i >= 0; i--) {
            StageExchange channel = channels.get(i);
            String stage = channel.stage().name();
            if (outputs.getOrDefault(stage, 0L) == 1 && !channel.isStoredOn(0)) {
                readFirst(channel, channels).stream()
                        .filter(outputs::containsKey)
                        .forEach(other -> addWait(startsAfter, stage, other));
            }
        }
    }

    /** What the channel's only reader waits for, or reads, before it reads the channel. */
    private List<String> readFirst(StageExchange channel, List<StageExchange> channels) {
        SqlFragment reader = channel.readers().get(0);
        List<String> first = new ArrayList<>(
                reader.buildsBefore().getOrDefault(channel.stage().name(), List.of()));
        first.addAll(at(startsAfter, reader.name()));
        channels.stream()
                .filter(other -> other.readers().contains(reader) && other.isStoredOn(0))
                .forEach(stored -> first.add(stored.stage().name()));
        return first;
    }

    private void addWait(Map<String, Set<String>> waits, String stage, String awaited) {
        Set<String> seen = new HashSet<>(Set.of(awaited));
        Deque<String> open = new ArrayDeque<>(seen);
        while (!open.isEmpty()) {
            at(needs, open.pop()).stream().filter(seen::add).forEach(open::push);
        }
        if (!seen.contains(stage)) {
            at(waits, stage).add(awaited);
            at(needs, stage).add(awaited);
        }
    }

    private static Set<String> at(Map<String, Set<String>> map, String stage) {
        return map.computeIfAbsent(stage, none -> new LinkedHashSet<>());
    }

    Set<String> startsAfter(String stage) {
        return startsAfter.getOrDefault(stage, Set.of());
    }

    boolean awaitsFilter(String stage, String from) {
        return awaitedFilters.getOrDefault(stage, Set.of()).contains(from);
    }
}
