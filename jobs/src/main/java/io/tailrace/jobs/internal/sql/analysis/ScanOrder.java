package io.tailrace.jobs.internal.sql.analysis;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Predicts which of a plan's tables and stages DuckDB scans before which others. */
final class ScanOrder {
    private static final String BUILDS_ON_THE_RIGHT =
            "LOGICAL_(COMPARISON_JOIN|ANY_JOIN|ASOF_JOIN|CROSS_PRODUCT|EXCEPT|INTERSECT)";

    /** Each takes in all its input first, which need not wait for a join above it. */
    private static final String ENDS_A_PIPELINE = "LOGICAL_(AGGREGATE_AND_GROUP_BY|DISTINCT|ORDER_BY|WINDOW)";

    private final Map<Integer, Scans> ctes = new HashMap<>();
    private final Map<String, List<String>> builds = new TreeMap<>();

    /** @param waiting those that wait for the build side of a join above */
    private record Scans(Set<String> all, Set<String> waiting) {
        void add(Scans more) {
            all.addAll(more.all);
            waiting.addAll(more.waiting);
        }
    }

    private ScanOrder() {}

    static Map<String, List<String>> buildsBefore(JsonNode plan) {
        ScanOrder order = new ScanOrder();
        order.visit(plan);
        return order.builds;
    }

    @CanIgnoreReturnValue
    private Scans visit(JsonNode node) {
        String type = node.path("type").asText();
        List<String> own = BoundPlan.relation(node).stream().toList();
        Scans scans = new Scans(new LinkedHashSet<>(own), new LinkedHashSet<>(own));
        if (type.equals("LOGICAL_CTE_REF")) {
            scans.add(ctes.getOrDefault(node.path("cte_index").asInt(), scans));
        }
        for (JsonNode child : node.path("children")) {
            Scans more = visit(child);
            if (type.equals("LOGICAL_MATERIALIZED_CTE")) {
                ctes.putIfAbsent(node.path("table_index").asInt(), more);
            } else if (type.matches(BUILDS_ON_THE_RIGHT)) {
                scans.waiting()
                        .forEach(probe -> builds.computeIfAbsent(probe, none -> new ArrayList<>())
                                .addAll(more.all()));
            }
            scans.add(more);
        }
        return type.matches(ENDS_A_PIPELINE) ? new Scans(scans.all(), Set.of()) : scans;
    }
}
