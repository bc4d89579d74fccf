package io.tailrace.pipeline;

import io.tailrace.Query;
import io.tailrace.RuntimeFilter;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.error.Rethrow;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One node's share of a plan, in one query. The query's failure is the only one: an operator's becomes the query's. */
@SuppressWarnings("FutureReturnValueIgnored") // The callbacks do not throw.
final class PlanExecution {
    final PlanGraph graph;
    final Query query;
    final DriverExecutor executor;
    private final Map<String, RuntimeFilter> filters = new HashMap<>();
    private final List<FragmentInstance> instances = new ArrayList<>();
    private final CompletableFuture<Statistics> result = new CompletableFuture<>();
    /** Completes when no driver of this run is left. */
    final CompletableFuture<Void> ended = new CompletableFuture<>();

    private volatile boolean aborted;

    PlanExecution(PlanGraph graph, Query query, DriverExecutor executor) {
        this.graph = graph;
        this.query = query;
        this.executor = executor;
    }

    CompletableFuture<Statistics> start() {
        executor.admit(this);
        try {
            open();
        } catch (RuntimeException | Error e) {
            fail(e);
        }
        query.outcome().whenComplete((ignored, failure) -> {
            aborted = true;
            instances.forEach(FragmentInstance::wakeAll);
        });
        result.whenComplete((ignored, failure) -> {
            if (result.isCancelled()) {
                query.cancel("Its plan was cancelled.");
            }
        });
        List<CompletableFuture<Statistics>> ends =
                instances.stream().map(FragmentInstance::start).toList();
        Waits.allOf(ends.stream()).thenRun(() -> end(ends));
        return result;
    }

    private void open() {
        Address self = query.members().get(query.rank());
        for (String name : graph.filterNames()) {
            filters.put(name, RuntimeFilter.open(query, name, graph.parts(name, self)));
        }
        for (Fragment fragment : graph.fragments) {
            for (int index = 0; index < fragment.nodes().size(); index++) {
                if (fragment.nodes().get(index).equals(self)) {
                    instances.add(new FragmentInstance(this, fragment, index));
                }
            }
        }
    }

    private void end(List<CompletableFuture<Statistics>> ends) {
        ended.complete(null);
        if (aborted) {
            query.outcome().whenComplete((ignored, failure) -> result.completeExceptionally(explain(failure)));
        } else {
            result.complete(ends.stream().map(CompletableFuture::join).reduce(Statistics.NONE, Statistics::plus));
        }
    }

    private static Throwable explain(@Nullable Throwable failure) {
        if (failure == null) {
            return new ExchangeException(ExchangeException.Kind.CANCELLED, "The query ended while its plan ran.");
        }
        return Rethrow.unwrap(failure);
    }

    void fail(Throwable cause) {
        // In this order, so that no driver closes a source first, which would make a short result look like a LIMIT.
        query.fail(cause);
        aborted = true;
    }

    boolean isAborted() {
        return aborted;
    }

    RuntimeFilter filter(String name) {
        return Objects.requireNonNull(filters.get(name));
    }
}
