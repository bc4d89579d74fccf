package io.tailrace.pipeline;

import io.tailrace.Receiver;
import io.tailrace.RuntimeFilter;
import io.tailrace.Sink;
import io.tailrace.pipeline.Fragment.NamedPipeline;
import io.tailrace.pipeline.PlanGraph.FilterUse;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Exchange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The receivers and sinks of one instance, with their runtime filters. If one cannot open, failing the query frees all. */
final class InstanceEndpoints {
    private final PlanExecution run;
    private final Map<String, Receiver> receiverOfStage = new HashMap<>();
    private final List<Sink> sinks = new ArrayList<>();
    private final List<CompletableFuture<?>> filterWaits = new ArrayList<>();

    InstanceEndpoints(PlanExecution run, Fragment fragment, int instance) {
        this.run = run;
        for (NamedPipeline stage : fragment.stages()) {
            stage.input().ifPresent(end -> openReceiver(stage, run.graph.exchange(end.name()), instance));
        }
        fragment.main().output().ifPresent(end -> openSinks(fragment, run.graph.exchange(end.name()), instance));
    }

    private void openReceiver(NamedPipeline stage, Exchange exchange, int instance) {
        Receiver receiver = run.query.openReceiver(exchange, instance);
        receiverOfStage.put(stage.name(), receiver);
        for (FilterUse use : run.graph.filtersOf(exchange)) {
            for (int driver = 0; driver < exchange.driversPerReceiver(); driver++) {
                receiver.source(driver).addFilter(run.filter(use.name()), use.columns());
            }
        }
    }

    private void openSinks(Fragment fragment, Exchange exchange, int instance) {
        int drivers = fragment.main().pipeline().drivers;
        int sender = run.graph.firstSender(exchange, fragment, instance);
        if (exchange.keepsOrder()) {
            for (int driver = 0; driver < drivers; driver++) {
                sinks.add(run.query.openSink(exchange, sender + driver));
            }
        } else {
            sinks.addAll(run.query.openSinks(exchange, sender, drivers));
        }
        for (FilterUse use : run.graph.filtersOf(exchange)) {
            RuntimeFilter filter = run.filter(use.name());
            sinks.forEach(sink -> sink.addFilter(filter, use.columns()));
            if (!use.maxWait().isZero()) {
                filterWaits.add(filter.arrival()
                        .thenApply(arrived -> true)
                        .completeOnTimeout(false, use.maxWait().toNanos(), TimeUnit.NANOSECONDS));
            }
        }
    }

    /** The sink of a driver of the main pipeline, if that writes an exchange. */
    @Nullable
    Sink sink(int driver) {
        return sinks.isEmpty() ? null : sinks.get(driver);
    }

    /** What makes a driver's operators, from source to sink. */
    List<Operator.Factory<?>> operators(NamedPipeline stage, int driver) {
        Pipeline pipeline = stage.pipeline();
        List<Operator.Factory<?>> factories = new ArrayList<>();
        if (pipeline.source instanceof Pipeline.AtOperator<?> custom) {
            factories.add(custom.factory());
        } else {
            Receiver receiver = Objects.requireNonNull(receiverOfStage.get(stage.name()));
            factories.add(context -> new ExchangeSourceOperator(receiver.source(driver)));
        }
        factories.addAll(pipeline.processors);
        if (pipeline.sink instanceof Pipeline.AtOperator<?> custom) {
            factories.add(custom.factory());
        } else {
            filterWaits.forEach(wait -> factories.add(context -> new RuntimeFilterWaitOperator(wait)));
            factories.add(context -> new ExchangeSinkOperator(sinks.get(driver)));
        }
        return factories;
    }

    Statistics takeStatistics() {
        Statistics total = Statistics.NONE;
        for (Receiver receiver : receiverOfStage.values()) {
            total = total.plus(receiver.takeStatistics());
        }
        return total;
    }

    /** A driver that was short-circuited before it began has made no operator to close its source. */
    void closeReceivers() {
        receiverOfStage.values().forEach(Receiver::close);
    }
}
