package io.tailrace.pipeline;

import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.pipeline.Fragment.NamedPipeline;
import io.tailrace.pipeline.Pipeline.AtExchange;
import io.tailrace.pipeline.Pipeline.BuiltFilter;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;

/** Joins a plan's fragments: it checks that they fit, and derives each exchange's senders and receivers. Immutable. */
final class PlanGraph {
    record Declaration(String name, Schema schema, Consumer<Exchange.Builder> settings) {}

    record FilterUse(String name, String exchange, List<String> columns, Duration maxWait) {}

    private record Reader(Fragment fragment, NamedPipeline stage) {}

    final List<Fragment> fragments;
    private final List<FilterUse> filters;
    private final Map<String, Reader> readers = new HashMap<>();
    private final Map<String, Exchange> exchanges = new HashMap<>();

    PlanGraph(List<Declaration> declarations, List<Fragment> fragments, List<FilterUse> filters) {
        this.fragments = fragments;
        this.filters = filters;
        require(!fragments.isEmpty(), "The plan has no fragments");
        List<String> declared = declarations.stream().map(Declaration::name).toList();
        for (Fragment fragment : fragments) {
            fragment.stages().forEach(stage -> addEnds(fragment, stage, declared));
        }
        declarations.forEach(declaration -> exchanges.put(declaration.name(), derive(declaration)));
        Set<String> acyclic = new HashSet<>();
        fragments.forEach(fragment -> checkNoCycle(fragment, acyclic));
        checkFilters();
    }

    Exchange exchange(String name) {
        Exchange exchange = exchanges.get(name);
        if (exchange == null) {
            throw new IllegalArgumentException("The plan has no exchange '" + name + "'.");
        }
        return exchange;
    }

    List<String> filterNames() {
        return filters.stream().map(FilterUse::name).distinct().toList();
    }

    List<FilterUse> filtersOf(Exchange exchange) {
        return filters.stream()
                .filter(use -> use.exchange().equals(exchange.name()))
                .toList();
    }

    /** How many drivers on that node build a part of the filter. */
    int parts(String filter, Address node) {
        int parts = 0;
        for (Fragment fragment : fragments) {
            for (NamedPipeline stage : fragment.stages()) {
                for (BuiltFilter built : stage.pipeline().filters) {
                    int instances = built.name().equals(filter) ? Collections.frequency(fragment.nodes(), node) : 0;
                    parts += instances * stage.pipeline().drivers;
                }
            }
        }
        return parts;
    }

    /** The index of an instance's sender or, if each driver has one, of its first. */
    int firstSender(Exchange exchange, Fragment writer, int instance) {
        int before = writers(exchange.name()).stream()
                .takeWhile(other -> !other.name().equals(writer.name()))
                .mapToInt(other -> other.nodes().size() * sendersPerInstance(other, exchange))
                .sum();
        return before + instance * sendersPerInstance(writer, exchange);
    }

    private static int sendersPerInstance(Fragment writer, Exchange exchange) {
        return exchange.keepsOrder() ? writer.main().pipeline().drivers : 1;
    }

    private List<Fragment> writers(String exchange) {
        return fragments.stream().filter(fragment -> fragment.writes(exchange)).toList();
    }

    private void addEnds(Fragment fragment, NamedPipeline stage, List<String> declared) {
        Stream.concat(stage.input().stream(), stage.output().stream())
                .forEach(end -> require(
                        declared.contains(end.name()),
                        "'" + stage.name() + "' uses exchange '" + end.name() + "', but the plan declares "
                                + declared));
        stage.input().ifPresent(end -> {
            Reader other = readers.put(end.name(), new Reader(fragment, stage));
            if (other != null) {
                throw refusal("Exchange '" + end.name() + "' is read by both '"
                        + other.stage().name() + "' and '" + stage.name() + "', and can have only one reader");
            }
        });
    }

    private Exchange derive(Declaration declaration) {
        String name = declaration.name();
        List<Fragment> writers = writers(name);
        Reader reader = readers.get(name);
        require(!writers.isEmpty(), "No fragment writes exchange '" + name + "'");
        if (reader == null) {
            throw refusal("No fragment reads exchange '" + name + "'");
        }
        for (Fragment writer : writers) {
            checkSchema(
                    writer.main().output().orElseThrow().schema(),
                    declaration.schema(),
                    "'" + writer.name() + "' gives exchange '" + name + "'");
        }
        checkSchema(
                declaration.schema(),
                reader.stage().input().orElseThrow().schema(),
                "Exchange '" + name + "' gives '" + reader.stage().name() + "'");
        Exchange.Builder builder = Exchange.builder(name, declaration.schema());
        declaration.settings().accept(builder);
        // The senders depend on whether the exchange keeps order, which only a built exchange can say.
        Exchange provisional = builder.senders(writers.get(0).nodes())
                .receivers(reader.fragment().nodes())
                .driversPerReceiver(reader.stage().pipeline().drivers)
                .build();
        List<Address> senders = new ArrayList<>();
        for (Fragment writer : writers) {
            writer.nodes()
                    .forEach(
                            node -> senders.addAll(Collections.nCopies(sendersPerInstance(writer, provisional), node)));
        }
        return builder.senders(senders).build();
    }

    private static void checkSchema(Schema given, Schema expected, String who) {
        SchemaChecks.mismatch(given, expected).ifPresent(difference -> {
            throw refusal(who + " " + difference);
        });
    }

    /** A fragment has at most one output, so there is only one way downstream. */
    private void checkNoCycle(Fragment start, Set<String> acyclic) {
        List<String> path = new ArrayList<>();
        Fragment fragment = start;
        while (!acyclic.contains(fragment.name()) && fragment.main().output().isPresent()) {
            int earlier = path.indexOf(fragment.name());
            path.add(fragment.name());
            if (earlier >= 0) {
                throw refusal("The plan has a cycle: " + String.join(" -> ", path.subList(earlier, path.size())));
            }
            AtExchange<?> output = fragment.main().output().orElseThrow();
            fragment = Objects.requireNonNull(readers.get(output.name())).fragment();
        }
        acyclic.addAll(path);
    }

    private void checkFilters() {
        List<BuiltFilter> built = fragments.stream()
                .flatMap(fragment -> fragment.stages().stream())
                .flatMap(stage -> stage.pipeline().filters.stream())
                .toList();
        for (BuiltFilter filter : built) {
            require(filterNames().contains(filter.name()), "Filter '" + filter.name() + "' is applied to no exchange");
        }
        for (FilterUse use : filters) {
            List<BuiltFilter> parts = built.stream()
                    .filter(filter -> filter.name().equals(use.name()))
                    .toList();
            require(!parts.isEmpty(), "No pipeline builds filter '" + use.name() + "'");
            for (BuiltFilter part : parts) {
                require(
                        part.keys().size() == use.columns().size(),
                        "Filter '" + use.name() + "' has " + part.keys().size() + " keys, but is applied to "
                                + use.columns());
            }
            ExchangeKernels.checkFilterable(exchange(use.exchange()), use.columns());
        }
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw refusal(problem);
        }
    }

    private static IllegalArgumentException refusal(String problem) {
        return new IllegalArgumentException(problem + ".");
    }
}
