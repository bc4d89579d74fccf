package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Describes a checked job to its author. */
public final class ExplainPrinter {
    private final StageGraph graph;
    private final StringBuilder text = new StringBuilder();

    private ExplainPrinter(StageGraph graph) {
        this.graph = graph;
    }

    public static String of(StageGraph graph) {
        ExplainPrinter explanation = new ExplainPrinter(graph);
        graph.stages().forEach(explanation::stage);
        graph.results().forEach(step -> explanation.step(step.name(), step));
        return explanation.text.toString();
    }

    private void stage(Stage stage) {
        if (graph.outputs(stage).isEmpty()) {
            heading("stage " + stage.name(), stage.step(), "does not run, because the result does not depend on it");
            return;
        }
        step((stage.step().statement().isPartial() ? "partial stage " : "stage ") + stage.name(), stage.step());
        line("after", List.copyOf(graph.startsAfter(stage)));
        line("filter", stage.filters().stream().map(Object::toString).toList());
        line(
                "yields",
                SqlColumn.of(stage.rowSchema()).stream()
                        .map(SqlColumn::toString)
                        .toList());
        for (StageExchange channel : graph.outputs(stage)) {
            boolean merges = channel.isWhole()
                    && !stage.order().isEmpty()
                    && !stage.order().equals(stage.route().keys());
            line(
                    "exchange",
                    List.of(stage.route() + (channel.toAll() ? " to every worker" : " to worker 0")
                            + (merges ? ", as " + new ExchangeClause(ExchangeClause.Kind.MERGE, stage.order()) : "")
                            + ", for "
                            + channel.readers().stream().map(SqlFragment::name).collect(Collectors.joining(" and "))));
        }
    }

    private void step(String title, SqlFragment step) {
        heading(title, step, step.once() ? "runs once, on worker 0" : "runs on every worker");
        List<String> reads = new ArrayList<>();
        for (String name : step.scans().keySet()) {
            reads.add(graph.input(step, name)
                    .map(channel -> name + (channel.isStoredOn(0) ? " (stored)" : " (streamed)"))
                    .orElse("table " + name + (step.once() ? " (whole)" : " (its share)")));
        }
        line("reads", reads);
    }

    private void heading(String title, SqlFragment step, String how) {
        text.append(title + ", line " + step.statement().place().line() + ": " + how + "\n");
    }

    private void line(String label, List<String> items) {
        if (!items.isEmpty()) {
            text.append("  %-9s %s\n".formatted(label, String.join(", ", items)));
        }
    }
}
