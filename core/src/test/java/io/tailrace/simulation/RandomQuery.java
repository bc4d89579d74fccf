package io.tailrace.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.Query;
import io.tailrace.Receiver;
import io.tailrace.SimulatedCluster;
import io.tailrace.Sink;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.Profile;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.spec.SortKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/** One random query in a simulated cluster: its exchanges, when each part opens, and what goes wrong. */
final class RandomQuery {
    /** What the query's own user does to it. */
    enum Fault {
        NONE,
        CANCEL,
        PRODUCER_FAILS,
        CLOSED_EARLY
    }

    private final QueryOptions options;

    /** The member that must finish before it closes, or -1. */
    private final int coordinator;

    private final SimulatedCluster cluster;
    private final EventSimulator simulator;
    private final Random random;
    private final String id;
    private final Fault fault;
    private final boolean spills;
    private final boolean closesEarly;
    private final List<RowOracle> models = new ArrayList<>();
    private final List<Query> queries = new ArrayList<>();
    private final List<Receiver> receivers = new ArrayList<>();
    private final List<CompletableFuture<Void>> left = new ArrayList<>();
    private int sinks;

    /** Whether a member left, with no failure, before it had opened an open sender or given their count. */
    private boolean leftUnnoticed;

    RandomQuery(SimulatedCluster cluster, String id, Fault fault, boolean spills) {
        this.cluster = cluster;
        this.id = id;
        this.fault = fault;
        this.spills = spills;
        simulator = cluster.simulator;
        random = simulator.random;
        closesEarly = random.nextInt(3) == 0;
        coordinator = random.nextInt(3) == 0 ? random.nextInt(cluster.nodes.size()) : -1;
        QueryOptions.Builder settings =
                QueryOptions.builder().startTimeout(Duration.ofSeconds(10)).stallTimeout(Duration.ofSeconds(20));
        options = (coordinator < 0
                        ? settings
                        : settings.coordinator(cluster.addresses().get(coordinator)))
                .build();
        for (int count = random.nextInt(4) == 0 ? 2 : 1; count > 0; count--) {
            Exchange listed = randomExchange("x" + count);
            boolean open = random.nextInt(3) == 0;
            models.add(new RowOracle(
                    open ? listed.toBuilder().openSenders().build() : listed,
                    open ? places(random.nextInt(8)) : listed.senders(),
                    open ? places(1).get(0) : null,
                    random.nextInt(4) == 0));
        }
        for (int rank = 0; rank < cluster.nodes.size(); rank++) {
            left.add(plan(rank));
        }
    }

    private Exchange randomExchange(String name) {
        Partitioning partitioning = List.of(
                        Partitioning.gather(),
                        Partitioning.broadcast(),
                        Partitioning.roundRobin(),
                        Partitioning.followCredit(),
                        Partitioning.hash("k"),
                        Partitioning.replicateNullsAndAny(Partitioning.hash("text")),
                        Partitioning.spreadHotKeys(List.of("k"), RowOracle.HOT_KEYS),
                        Partitioning.replicateHotKeys(List.of("k"), RowOracle.HOT_KEYS))
                .get(random.nextInt(8));
        boolean gathers = partitioning instanceof Partitioning.Gather;
        // Several merging receivers can wait on each other, which only spilling resolves.
        boolean merges = (gathers || spills) && random.nextInt(3) == 0;
        Exchange.Builder builder = Exchange.builder(name, RowOracle.SCHEMA)
                .partitioning(partitioning)
                .senders(places(1 + random.nextInt(!merges && random.nextInt(5) == 0 ? 7 : 3)))
                .receivers(places(gathers ? 1 : 1 + random.nextInt(3)))
                .driversPerReceiver(merges ? 1 : 1 + random.nextInt(3))
                .driverLevel(!gathers && !(partitioning instanceof Partitioning.FollowCredit) && random.nextBoolean())
                .batchRows(random.nextBoolean() ? 4096 : 4 + random.nextInt(60))
                .receiverBufferBytes(4096L << (random.nextBoolean() ? 0 : random.nextInt(6)))
                .sinkBufferBytes(6144L << (random.nextBoolean() ? 0 : random.nextInt(6)))
                .compression(random.nextInt(4) == 0 ? Compression.LZ4 : Compression.NONE);
        if (merges) {
            builder.mergeBy(List.of(SortKey.ascending("k")));
        } else if (random.nextInt(3) == 0) {
            builder.keepOrder();
        }
        return builder.build();
    }

    private List<Address> places(int count) {
        List<Address> all = cluster.addresses();
        return Stream.generate(() -> all.get(random.nextInt(all.size())))
                .limit(count)
                .toList();
    }

    /** The result completes when the member has closed the query and all its drivers have ended. */
    private CompletableFuture<Void> plan(int rank) {
        Address self = cluster.addresses().get(rank);
        List<Function<Query, List<SimulatedDriver>>> openings = new ArrayList<>();
        for (RowOracle model : models) {
            Exchange exchange = model.exchange;
            if (self.equals(model.counter)) {
                openings.add(unannounced(query -> {
                    model.counted();
                    query.noMoreSenders(exchange, model.senders.size());
                    return List.of();
                }));
            }
            for (int index = 0; index < model.senders.size(); index++) {
                int sender = index;
                int drivers = exchange.keepsOrder() ? 1 : 1 + random.nextInt(2);
                if (model.senders.get(index).equals(self)) {
                    Stream.generate(() -> model).limit(drivers).forEach(RowOracle::sinkPlanned);
                    sinks += drivers;
                    Function<Query, List<SimulatedDriver>> opening = query -> openSender(query, model, sender, drivers);
                    openings.add(exchange.hasOpenSenders() ? unannounced(opening) : opening);
                }
            }
            for (int index = 0; index < exchange.receivers().size(); index++) {
                int receiver = index;
                if (exchange.receivers().get(index).equals(self)) {
                    openings.add(query -> openReceiver(query, model, receiver));
                }
            }
        }
        CompletableFuture<Void> gone = new CompletableFuture<>();
        simulator.after(lateness(), () -> run(rank, openings, gone));
        return gone;
    }

    /** A step that no other member knows to expect from this one. */
    private Function<Query, List<SimulatedDriver>> unannounced(Function<Query, List<SimulatedDriver>> opening) {
        return query -> {
            leftUnnoticed |= query.outcome().isDone() && !query.outcome().isCompletedExceptionally();
            return opening.apply(query);
        };
    }

    private long lateness() {
        return simulator.jitter(random.nextInt(8) == 0 ? 300 * EventSimulator.MILLISECOND : EventSimulator.MILLISECOND);
    }

    private void run(int rank, List<Function<Query, List<SimulatedDriver>>> openings, CompletableFuture<Void> gone) {
        Query query = cluster.nodes.get(rank).openQuery(id, cluster.addresses(), options);
        queries.add(query);
        List<CompletableFuture<Void>> parts = new ArrayList<>();
        for (Function<Query, List<SimulatedDriver>> opening : openings) {
            CompletableFuture<Void> part = new CompletableFuture<>();
            parts.add(part);
            simulator.after(lateness(), () -> {
                List<SimulatedDriver> actors = List.of();
                try {
                    actors = opening.apply(query);
                } catch (ExchangeException | IllegalStateException e) {
                    assertThat(query.outcome()).as("%s", e).isDone();
                }
                later(all(actors.stream().map(actor -> actor.ended).toList()), () -> part.complete(null));
            });
        }
        if (random.nextInt(cluster.nodes.size()) == 0 && (fault == Fault.CANCEL || fault == Fault.CLOSED_EARLY)) {
            simulator.after(
                    simulator.jitter(100 * EventSimulator.MILLISECOND),
                    fault == Fault.CANCEL ? () -> query.cancel("the test says so") : query::close);
        }
        later(
                all(parts),
                () -> later(rank == coordinator || random.nextBoolean() ? query.finishAsync() : all(List.of()), () -> {
                    query.close();
                    gone.complete(null);
                }));
    }

    private static CompletableFuture<Void> all(List<CompletableFuture<Void>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }

    /** As a step of its own, because a future would swallow a failed check. */
    private void later(CompletableFuture<?> future, Runnable task) {
        var unused = future.whenComplete(
                (result, failure) -> simulator.after(simulator.jitter(EventSimulator.MILLISECOND), task));
    }

    private List<SimulatedDriver> openSender(Query query, RowOracle model, int sender, int drivers) {
        List<SimulatedDriver> producers = new ArrayList<>();
        for (Sink sink :
                query.openSinks(model.exchange, model.exchange.hasOpenSenders() ? 3 * sender + 1 : sender, drivers)) {
            boolean faulty = fault == Fault.PRODUCER_FAILS && random.nextInt(sinks) == 0;
            producers.add(new SimulatedProducer(simulator, model, sender, sink, cluster.allocator, faulty));
        }
        producers.forEach(SimulatedDriver::again);
        return producers;
    }

    /** With spill, a receiver's drivers may read one after another. */
    private List<SimulatedDriver> openReceiver(Query query, RowOracle model, int index) {
        Receiver receiver = query.openReceiver(model.exchange, index);
        receivers.add(receiver);
        boolean inTurn = spills && random.nextBoolean();
        List<SimulatedDriver> readers = new ArrayList<>();
        for (int driver = 0; driver < model.exchange.driversPerReceiver(); driver++) {
            long wanted = closesEarly && random.nextBoolean() ? random.nextInt(4) : Long.MAX_VALUE;
            SimulatedConsumer reader =
                    new SimulatedConsumer(simulator, model, index, driver, receiver.source(driver), wanted);
            reader.when(inTurn && driver > 0 ? readers.get(driver - 1).ended : all(List.of()));
            readers.add(reader);
        }
        return readers;
    }

    CompletableFuture<Void> left(int rank) {
        return left.get(rank);
    }

    /** The most that this query's receivers on a node may hold. */
    long boundBytes(Address node) {
        long bytes = 0;
        for (RowOracle model : models) {
            Exchange exchange = model.exchange;
            long hugeRows = !model.hasHugeRows() ? 0 : exchange.isMerging() ? model.senders.size() : 1;
            bytes += exchange.receivers().stream().filter(node::equals).count()
                    * (exchange.receiverBufferBytes() + hugeRows * RowOracle.HUGE_ROW_BYTES * 5 / 4);
        }
        return bytes;
    }

    /** A query fails only for what was done to it, and the counters of one that succeeded add up. */
    void checkOutcome(boolean nodeLost) {
        List<Kind> failures = new ArrayList<>();
        for (Query query : queries) {
            Throwable failure = query.outcome().handle((none, thrown) -> thrown).getNow(null);
            if (failure != null) {
                ExchangeException cause = (ExchangeException) failure.getCause();
                failures.add(cause.kind());
                if (!excuses(nodeLost).contains(cause.kind())) {
                    throw new AssertionError(
                            "Query " + id + " with mishap " + fault + ": " + cause.getMessage(), cause);
                }
            }
        }
        if (failures.isEmpty() && fault == Fault.NONE) {
            checkCounters();
        }
    }

    private List<Kind> excuses(boolean nodeLost) {
        Set<Kind> own = switch (fault) {
            case NONE -> Set.of();
            case CANCEL -> Set.of(Kind.CANCELLED);
            case PRODUCER_FAILS -> Set.of(Kind.FAILED);
            // Nobody can know that a member which left was to open a sender, or to count them.
            case CLOSED_EARLY ->
                leftUnnoticed
                        ? Set.of(Kind.CANCELLED, Kind.PEER_LOST, Kind.STALLED)
                        : Set.of(Kind.CANCELLED, Kind.PEER_LOST);
        };
        return Stream.concat(own.stream(), nodeLost ? Stream.of(Kind.PEER_LOST, Kind.TIMED_OUT) : Stream.empty())
                .toList();
    }

    private void checkCounters() {
        Profile profile = Profile.merge(queries.stream().map(Query::profile).toList());
        for (RowOracle model : models) {
            Counters total = profile.exchange(model.exchange.name()).total();
            assertThat(total.get(Counter.ROWS_RECEIVED) + total.get(Counter.ROWS_DROPPED))
                    .isEqualTo(total.get(Counter.ROWS_SENT));
            assertThat(total.get(Counter.PEAK_BUFFERED_BYTES))
                    .isLessThanOrEqualTo(model.exchange.receiverBufferBytes());
        }
        long reports = receivers.stream()
                .mapToLong(receiver -> receiver.takeStatistics().rowsScanned())
                .sum();
        assertThat(reports).isBetween(closesEarly ? 0 : (long) sinks, (long) sinks);
    }
}
