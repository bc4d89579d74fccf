package io.tailrace.bench.exchange;

import io.tailrace.Query;
import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.RowChecksum;
import io.tailrace.bench.input.Input;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.pipeline.Pipeline;
import io.tailrace.pipeline.Plan;
import io.tailrace.pipeline.SinkOperator;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Partitioning;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** A hash shuffle from two senders to two receivers, as a plan whose drivers share a thread for each core. */
public final class ShuffleFixture implements Fixture {
    private static final int SIDE = 2;

    private final Input input;
    private final Shape shape;
    private final Link link;
    private final Cluster cluster;
    private final DriverExecutor executor = newExecutor();

    /**
     * How the shuffle is laid out.
     *
     * @param nodes 4 makes every row cross TCP; 2 gives each node a sender and a receiver
     * @param lanes the number of drivers over both receivers
     */
    public record Shape(String key, int nodes, int lanes, Compression compression) {}

    public ShuffleFixture(Input input, Shape shape, Link link) throws Exception {
        this.input = input;
        this.shape = shape;
        this.link = link;
        cluster = new Cluster(input, shape.nodes(), link);
    }

    @Override
    public void run(Round round) throws Exception {
        execute(plan(input, shape, cluster.addresses(), round), cluster.openQuery(), executor);
    }

    static DriverExecutor newExecutor() {
        return new DriverExecutor(Runtime.getRuntime().availableProcessors());
    }

    static void execute(Plan plan, List<Query> queries, DriverExecutor executor) throws Exception {
        CompletableFuture.allOf(queries.stream()
                        .map(query -> plan.start(query, executor))
                        .toArray(CompletableFuture<?>[]::new))
                .get();
        Cluster.finish(queries);
    }

    @Override
    public double roundSeconds() {
        return link.roundSeconds();
    }

    static Plan plan(Input input, Shape shape, List<Address> nodes, Round round) {
        Pipeline scan = Pipeline.from(
                        input.schema(), context -> new ReplaySource(input.share(context.instance(), SIDE), round))
                .toExchange("shuffle");
        Pipeline count = Pipeline.fromExchange("shuffle", input.schema())
                .drivers(shape.lanes() / SIDE)
                .to(context -> {
                    RowChecksum tally = round.newTally();
                    return SinkOperator.of(batch -> tally.add(batch.root()));
                });
        return Plan.builder()
                .exchange(
                        "shuffle",
                        input.schema(),
                        exchange -> exchange.partitioning(Partitioning.hash(shape.key()))
                                .compression(shape.compression()))
                .fragment("scan", nodes.subList(0, SIDE), scan)
                .fragment("count", nodes.subList(nodes.size() - SIDE, nodes.size()), count)
                .build();
    }
}
