package io.tailrace.pipeline;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Query;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.pipeline.Fragment.NamedPipeline;
import io.tailrace.pipeline.PlanGraph.Declaration;
import io.tailrace.pipeline.PlanGraph.FilterUse;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Fragments, placed on nodes and joined by exchanges. Every member of a query builds an equal plan and runs it, and each
 * then does its own share. Immutable, and it may be run in any number of queries.
 */
public final class Plan {
    private final PlanGraph graph;

    private Plan(PlanGraph graph) {
        this.graph = graph;
    }

    public static Builder builder() {
        return new Builder();
    }

    /** The exchange of that name, with the senders, receivers and drivers that follow from the fragments. */
    public Exchange exchange(String name) {
        return graph.exchange(name);
    }

    /**
     * Starts this node's share. The future completes when its operators are closed and its rows have been acknowledged,
     * with the statistics that ended here: those of the local fragments that write no exchange, and of all that is
     * upstream of them. If the query fails, so does the future, once the operators are closed. Cancelling the future
     * cancels the query. It is for the caller to finish the query afterwards.
     *
     * @throws IllegalArgumentException before anything starts, if a fragment is placed outside the query's members
     */
    public CompletableFuture<Statistics> start(Query query, DriverExecutor executor) {
        for (Fragment fragment : graph.fragments) {
            for (Address node : fragment.nodes()) {
                if (!query.members().contains(node)) {
                    throw new IllegalArgumentException("Fragment '" + fragment.name() + "' is placed on " + node
                            + ", which is not among the query's members " + query.members() + ".");
                }
            }
        }
        return new PlanExecution(graph, query, executor).start();
    }

    /**
     * Waits for {@link #start}. An interrupt cancels the query, and is thrown once every operator has been closed.
     *
     * @throws ExchangeException if the query fails, on any member
     */
    @CanIgnoreReturnValue
    public Statistics run(Query query, DriverExecutor executor) throws InterruptedException {
        CompletableFuture<Statistics> result = start(query, executor);
        try {
            return Waits.await(result);
        } catch (InterruptedException e) {
            query.cancel("The thread that ran the plan was interrupted.");
            result.handle((statistics, failure) -> null).join();
            throw e;
        }
    }

    /** Collects a plan's parts, in any order. Not thread-safe. */
    public static final class Builder {
        private final Map<String, Declaration> exchanges = new LinkedHashMap<>();
        private final List<Fragment> fragments = new ArrayList<>();
        private final Map<String, List<NamedPipeline>> feeders = new LinkedHashMap<>();
        private final List<FilterUse> filters = new ArrayList<>();
        private final Set<String> names = new HashSet<>();

        private Builder() {}

        /**
         * Declares an exchange, which one or more fragments must write and exactly one pipeline must read. Each instance
         * of a writer is a sender or, where the exchange keeps order, each of its drivers is.
         *
         * @param settings sets the partitioning and anything else but the senders, receivers and drivers
         */
        @CanIgnoreReturnValue
        public Builder exchange(String name, Schema schema, Consumer<Exchange.Builder> settings) {
            if (exchanges.putIfAbsent(name, new Declaration(name, schema, settings)) != null) {
                throw new IllegalArgumentException("The plan has two exchanges named '" + name + "'.");
            }
            return this;
        }

        /** Places an instance of a pipeline on each of these nodes. A node may appear several times. */
        @CanIgnoreReturnValue
        public Builder fragment(String name, List<Address> nodes, Pipeline pipeline) {
            if (nodes.isEmpty()) {
                throw new IllegalArgumentException("Fragment '" + name + "' is placed on no node.");
            }
            fragments.add(new Fragment(List.copyOf(nodes), stage(name, pipeline), List.of()));
            return this;
        }

        /**
         * Adds a pipeline to each instance of a fragment, such as a join's build side. It serves the fragment's own
         * pipeline through {@link DriverContext#shared}, and is short-circuited if that one finishes first.
         */
        @CanIgnoreReturnValue
        public Builder feeder(String name, String fragment, Pipeline pipeline) {
            if (pipeline.sink instanceof Pipeline.AtExchange<?> end) {
                throw new IllegalArgumentException(
                        "Feeder '" + name + "' writes exchange '" + end.name() + "'. Make it a fragment of its own.");
            }
            feeders.computeIfAbsent(fragment, key -> new ArrayList<>()).add(stage(name, pipeline));
            return this;
        }

        /**
         * Applies a {@linkplain Pipeline.Builder#buildFilter runtime filter} to these columns of an exchange, at its sinks
         * and at its sources.
         *
         * @param wait how long the exchange's writers wait for the filter before they start without it
         */
        @CanIgnoreReturnValue
        public Builder applyFilter(String name, String exchange, List<String> columns, Duration wait) {
            if (wait.isNegative() || wait.toDays() > 36_500) {
                throw new IllegalArgumentException(
                        "The wait for filter '" + name + "' must be from zero to 100 years, not " + wait + ".");
            }
            filters.add(new FilterUse(name, exchange, List.copyOf(columns), wait));
            return this;
        }

        /**
         * Joins the parts.
         *
         * @throws IllegalArgumentException naming a cycle, an exchange or filter that is not connected at both ends, or
         *     a column on which two ends disagree
         */
        public Plan build() {
            for (String fed : feeders.keySet()) {
                if (fragments.stream().noneMatch(fragment -> fragment.name().equals(fed))) {
                    throw new IllegalArgumentException("A feeder serves fragment '" + fed + "', which the plan lacks.");
                }
            }
            Stream<Fragment> whole = fragments.stream()
                    .map(fragment -> new Fragment(
                            fragment.nodes(),
                            fragment.main(),
                            List.copyOf(feeders.getOrDefault(fragment.name(), List.of()))));
            return new Plan(new PlanGraph(List.copyOf(exchanges.values()), whole.toList(), List.copyOf(filters)));
        }

        private NamedPipeline stage(String name, Pipeline pipeline) {
            if (!names.add(name)) {
                throw new IllegalArgumentException("The plan has two fragments or feeders named '" + name + "'.");
            }
            return new NamedPipeline(name, pipeline);
        }
    }
}
