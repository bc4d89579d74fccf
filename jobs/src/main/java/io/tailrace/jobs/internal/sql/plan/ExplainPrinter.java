package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Describes a checked job to its author. */
public final class ExplainPrinter {
    private final StageGraph graph;
    private final StringBuilder text = new StringBuilder();

    private ExplainPrinter(StageGraph graph) {
        this.graph = graph;
    }

    public static String of(StageGraph graph) {
        ExplainPrinter printer = new ExplainPrinter(graph);
        graph.stages().forEach(printer::stage);
        printer.fragment(graph.result().name(), graph.result());
        if (graph.provenance() instanceof StageGraph.Provenance.Unspread unspread) {
            printer.line("because", List.of(unspread.reason()));
        }
        graph.generated()
                .map(job -> job.result().rangeKeys())
                .filter(keys -> !keys.isEmpty())
                .ifPresent(
                        keys -> printer.line("exchange", List.of("by ranges of the ORDER BY, for the result's files")));
        return printer.text.toString();
    }

    private void stage(Stage stage) {
        if (graph.outputs(stage).isEmpty()) {
            heading(
                    "stage " + stage.name(),
                    stage.fragment(),
                    "does not run, because the result does not depend on it");
            return;
        }
        fragment(
                (stage.fragment().statement().isPartial() && stage.note().isEmpty() ? "partial stage " : "stage ")
                        + stage.name(),
                stage.fragment());
        line("after", List.copyOf(graph.schedule().startsAfter(stage)));
        line("filter", stage.filters().stream().map(Object::toString).toList());
        line(
                "yields",
                SqlColumn.of(stage.rowSchema()).stream()
                        .map(SqlColumn::toString)
                        .toList());
        stage.note()
                .ifPresent(
                        note -> line("rows", List.of(String.format(Locale.ROOT, "about %,d", note.estimatedRows()))));
        for (StageExchange exchange : graph.outputs(stage)) {
            boolean merges = exchange.isWhole()
                    && !stage.order().isEmpty()
                    && !stage.order().equals(stage.clause().keys());
            line(
                    "exchange",
                    List.of(stage.clause() + (exchange.toAll() ? " to every worker" : " to worker 0")
                            + (merges ? ", as " + new ExchangeClause(ExchangeClause.Kind.MERGE, stage.order()) : "")
                            + ", for "
                            + exchange.readers().stream().map(SqlFragment::name).collect(Collectors.joining(" and "))));
        }
        stage.note().ifPresent(note -> line("reason", List.of(note.reason() + routing(stage))));
        graph.warnings(stage).forEach(warning -> line("warning", List.of(warning)));
    }

    private static String routing(Stage stage) {
        return switch (stage.clause().routing()) {
            case SPREAD_HOT_KEYS -> "; the rows of " + stage.hotKeys() + " are dealt out";
            case REPLICATE_HOT_KEYS -> "; the rows of " + stage.hotKeys() + " go to every worker";
            case REPLICATE_NULLS -> "; nulls go to every worker";
            case PLAIN, BY_RANK ->
                stage.maxBytes().isPresent()
                        ? String.format(
                                Locale.ROOT,
                                "; over %,d bytes, both sides are hashed instead",
                                stage.maxBytes().getAsLong())
                        : "";
        };
    }

    private String table(String name, SqlFragment fragment) {
        GeneratedJob.TableRead read =
                graph.generated().map(job -> job.tables().get(name)).orElse(new GeneratedJob.TableRead(name, false));
        return "table " + read.table() + (read.whole() || fragment.singleNode() ? " (whole)" : " (its share)");
    }

    private void fragment(String title, SqlFragment fragment) {
        heading(title, fragment, fragment.singleNode() ? "runs once, on worker 0" : "runs on every worker");
        List<String> reads = new ArrayList<>();
        for (String name : fragment.scans().keySet()) {
            reads.add(graph.input(fragment, name)
                    .map(exchange -> name + (exchange.isMaterializedOn(0) ? " (stored)" : " (streamed)"))
                    .orElseGet(() -> table(name, fragment)));
        }
        line("reads", reads);
    }

    private void heading(String title, SqlFragment fragment, String how) {
        String place = graph.generated().isPresent()
                ? ""
                : ", line " + fragment.statement().location().line();
        text.append(title + place + ": " + how + "\n");
    }

    private void line(String label, List<String> items) {
        if (!items.isEmpty()) {
            text.append("  %-9s %s\n".formatted(label, String.join(", ", items)));
        }
    }
}
