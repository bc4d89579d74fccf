package io.tailrace.pipeline;

import io.tailrace.Query;
import io.tailrace.profile.Profile;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.apache.arrow.vector.BigIntVector;
import org.junit.jupiter.api.AfterEach;

/** Three nodes that share an executor of two threads. */
abstract class PlanFixture {
    static final Consumer<Exchange.Builder> HASH = exchange -> exchange.partitioning(Partitioning.hash("k"));
    static final Consumer<Exchange.Builder> GATHER = exchange -> exchange.partitioning(Partitioning.gather());

    final Cluster cluster = new Cluster(3);
    final DriverExecutor executor = new DriverExecutor(2);
    final List<Address> all = cluster.addresses();
    final List<Address> first = cluster.addresses(0);
    final Queue<Long> collected = new ConcurrentLinkedQueue<>();

    /** What each node's run returned, by rank, and the gathered profile. */
    record Outcome(List<Statistics> statistics, Profile profile) {}

    @AfterEach
    void nothingIsLeft() throws InterruptedException {
        executor.close();
        cluster.close();
    }

    static Pipeline.Builder read(String exchange) {
        return Pipeline.fromExchange(exchange, Cluster.KEYS);
    }

    /** A sink that adds the first column to {@link #collected}. */
    SinkOperator collect(DriverContext context) {
        return SinkOperator.of(batch -> {
            BigIntVector keys = (BigIntVector) batch.root().getVector(0);
            for (int row = 0; row < batch.rowCount(); row++) {
                collected.add(keys.get(row));
            }
        });
    }

    long[] collectedInOrder() {
        return collected.stream().mapToLong(Long::longValue).sorted().toArray();
    }

    static long[] upTo(long end) {
        return LongStream.range(0, end).toArray();
    }

    List<CompletableFuture<Statistics>> start(Plan plan, List<Query> query) {
        return query.stream().map(member -> plan.start(member, executor)).toList();
    }

    Outcome run(Plan.Builder plan) throws Exception {
        List<Query> query = cluster.query();
        return finish(query, start(plan.build(), query));
    }

    Outcome finish(List<Query> query, List<CompletableFuture<Statistics>> runs) throws Exception {
        List<Statistics> statistics = new ArrayList<>();
        for (Future<Statistics> run : runs) {
            statistics.add(run.get());
        }
        List<Future<Profile>> profiles = query.stream()
                .map(member -> cluster.async(member::gatherProfile))
                .toList();
        for (Future<Profile> profile : profiles) {
            profile.get();
        }
        Cluster.finish(query);
        return new Outcome(statistics, profiles.get(0).get());
    }
}
