package io.tailrace;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.RangeSampler.FrequentKeys;
import io.tailrace.data.Batch;
import io.tailrace.simulation.EventSimulator;
import io.tailrace.simulation.NetworkFaults;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import io.tailrace.testing.SortedBatches;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;

/** Ordered exchanges against a plain comparator sort, on a network that delays, reorders, repeats and cuts frames. */
class OrderModelTest {
    private static final int NODES = 3;
    private static final Field ID = Field.notNullable("id", new ArrowType.Int(64, true));

    @Test
    void everyFlatTypeMergesAsASortDoes() {
        for (ArrowType type : RandomSchemas.FLAT_TYPES) {
            Seeds.forEach(4, random -> {
                List<SortKey> keys = List.of(new SortKey("k", random.nextBoolean(), random.nextBoolean()));
                check(random, new Schema(List.of(Field.nullable("k", type), ID)), keys, 1);
            });
        }
    }

    @Test
    void severalKeysOfNestedAndEncodedTypesMergeAsASortDoes() {
        Seeds.forEach(120, random -> {
            List<SortKey> keys = SortedBatches.keys(random);
            check(random, SortedBatches.schema(random, keys, 2), keys, 1);
        });
    }

    @Test
    void rangesThatAreEachMergedAndReadInTurnAreASort() {
        Seeds.forEach(80, random -> {
            List<SortKey> keys = SortedBatches.keys(random);
            check(random, SortedBatches.schema(random, keys, 2), keys, 2 + random.nextInt(3));
        });
    }

    private static void check(Random random, Schema schema, List<SortKey> keys, int receivers) throws Exception {
        try (SimulatedCluster cluster =
                new SimulatedCluster(random, new NetworkFaults(EventSimulator.MILLISECOND, 0.3, 0.2, 0.02, 3))) {
            for (int i = 0; i < NODES; i++) {
                cluster.add(node -> node.passThrough(random.nextBoolean()));
            }
            Exchange.Builder builder = describe(random, cluster, schema, keys);
            Exchange gathering = builder.build();
            RangeSampler sampler = RangeSampler.of(schema, keys, receivers);
            List<Queue<Batch>> inputs = new ArrayList<>();
            List<List<Object>> all = new ArrayList<>();
            while (inputs.size() < gathering.senders().size()) {
                int rows = random.nextInt(5) == 0 ? 0 : random.nextInt(100);
                List<Batch> batches = SortedBatches.batches(random, cluster.allocator, gathering, keys, rows, 40);
                batches.forEach(batch -> all.addAll(Rows.of(batch)));
                batches.forEach(batch -> sampler.add(batch.root(), batch.dictionaries()));
                inputs.add(new ArrayDeque<>(batches));
            }
            if (receivers > 1) {
                // With room for all the rows, no receiver can hold up another.
                builder.partitioning(Partitioning.range(sampler.splitPoints(FrequentKeys.KEEP_TOGETHER)))
                        .receivers(places(random, cluster, receivers))
                        .receiverBufferBytes(16 << 20);
            } else if (random.nextInt(3) == 0) {
                builder.offset(random.nextInt(60)).limit(random.nextInt(150));
            }
            Exchange exchange = builder.build();
            List<List<Object>> expected = all.stream()
                    .sorted(Rows.order(schema, keys))
                    .skip(exchange.offset())
                    .limit(exchange.limit().orElse(Long.MAX_VALUE))
                    .toList();
            assertThat(run(cluster, exchange, inputs))
                    .as("%s by %s", schema, keys)
                    .isEqualTo(expected);
        }
    }

    private static Exchange.Builder describe(
            Random random, SimulatedCluster cluster, Schema schema, List<SortKey> keys) {
        return Exchange.builder("x", schema)
                .partitioning(Partitioning.gather())
                .senders(places(random, cluster, 1 + random.nextInt(5)))
                .receivers(places(random, cluster, 1))
                .mergeBy(keys)
                .batchRows(1 + random.nextInt(random.nextBoolean() ? 20 : 4096))
                .receiverBufferBytes(64L << 10 << random.nextInt(6))
                .compression(Seeds.oneOf(random, Compression.values()));
    }

    private static List<Address> places(Random random, SimulatedCluster cluster, int count) {
        return random.ints(count, 0, NODES).mapToObj(cluster.addresses()::get).toList();
    }

    /** The rows of each receiver in turn. */
    private static List<List<Object>> run(SimulatedCluster cluster, Exchange exchange, List<Queue<Batch>> inputs)
            throws Exception {
        List<Address> members = cluster.addresses();
        List<Query> query =
                cluster.nodes.stream().map(node -> node.openQuery("q", members)).toList();
        for (int sender = 0; sender < inputs.size(); sender++) {
            Query member = query.get(members.indexOf(exchange.senders().get(sender)));
            write(cluster.simulator, member.openSink(exchange, sender), inputs.get(sender));
        }
        List<List<List<Object>>> outputs = new ArrayList<>();
        for (Address place : exchange.receivers()) {
            Source source = query.get(members.indexOf(place))
                    .openReceiver(exchange, outputs.size())
                    .source(0);
            outputs.add(new ArrayList<>());
            read(cluster.simulator, source, outputs.get(outputs.size() - 1));
        }
        CompletableFuture<Void> finished =
                CompletableFuture.allOf(query.stream().map(Query::finishAsync).toArray(CompletableFuture<?>[]::new));
        assertThat(cluster.simulator.runUntil(finished::isDone, 60 * EventSimulator.SECOND))
                .as("finished")
                .isTrue();
        finished.get();
        inputs.forEach(unwanted -> unwanted.forEach(Batch::close));
        return outputs.stream().flatMap(List::stream).toList();
    }

    private static void write(EventSimulator simulator, Sink sink, Queue<Batch> batches) {
        if (batches.isEmpty()) {
            var unused = sink.finishAsync();
            return;
        }
        if (sink.offer(batches.element())) {
            batches.remove();
        }
        when(simulator, sink.ready(), () -> write(simulator, sink, batches));
    }

    private static void read(EventSimulator simulator, Source source, List<List<Object>> rows) {
        try (Batch batch = source.poll()) {
            if (batch != null) {
                rows.addAll(Rows.of(batch));
            }
        }
        if (!source.isFinished()) {
            when(simulator, source.ready(), () -> read(simulator, source, rows));
        }
    }

    /** Nothing but the future wakes a driver, so a lost wake-up leaves the query unfinished. */
    private static void when(EventSimulator simulator, CompletableFuture<Void> ready, Runnable step) {
        var unused = ready.thenRun(() -> simulator.after(simulator.jitter(5 * EventSimulator.MILLISECOND), step));
    }
}
