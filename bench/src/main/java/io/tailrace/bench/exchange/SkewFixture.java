package io.tailrace.bench.exchange;

import io.tailrace.HotKeySampler;
import io.tailrace.Query;
import io.tailrace.Receiver;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.RowChecksum;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.bench.input.Input;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A join in which half of the probe rows share a key, from two senders to two receivers of four drivers. Each driver
 * builds a hash table of its build rows, and looks every probe row up in it. A round includes the sampling.
 */
public final class SkewFixture implements Fixture {
    private static final int SIDE = 2;
    private static final int DRIVERS = 4;
    private static final int BUILD_ROWS = 1 << 18;
    private static final int SAMPLED_BATCHES = 8;

    private final Input input;
    private final boolean spreads;
    private final List<String> key;
    private final Cluster cluster;
    private final VectorSchemaRoot buildRows;

    /** Rewrites the input's first column, which is its key, so that every row has one match. */
    public SkewFixture(Input input, boolean spreads) throws Exception {
        this.input = input;
        this.spreads = spreads;
        key = List.of(input.schema().getFields().get(0).getName());
        cluster = new Cluster(input, 2 * SIDE, Link.LOOPBACK);
        SplittableRandom random = new SplittableRandom(1);
        for (VectorSchemaRoot batch : input.batches()) {
            for (int row = 0; row < batch.getRowCount(); row++) {
                ((BigIntVector) batch.getVector(0)).set(row, random.nextBoolean() ? 7 : random.nextInt(BUILD_ROWS));
            }
        }
        BigIntVector keys = new BigIntVector(key.get(0), input.allocator());
        keys.allocateNew(BUILD_ROWS);
        for (int row = 0; row < BUILD_ROWS; row++) {
            keys.set(row, row);
        }
        keys.setValueCount(BUILD_ROWS);
        buildRows = VectorSchemaRoot.of(keys);
    }

    @Override
    public void run(Round round) throws Exception {
        HotKeys hot = spreads ? sample() : HotKeys.NONE;
        Exchange probe = exchange(
                "probe", input.schema(), SIDE, spreads ? Partitioning.spreadHotKeys(key, hot) : Partitioning.hash(key));
        Exchange build = exchange(
                "build",
                buildRows.getSchema(),
                1,
                spreads ? Partitioning.replicateHotKeys(key, hot) : Partitioning.hash(key));
        List<Query> queries = cluster.openQuery();
        TaskGroup tasks = new TaskGroup();
        tasks.start(() -> send(queries.get(0).openSink(build, 0), List.of(buildRows), 1));
        for (int side = 0; side < SIDE; side++) {
            Sink sink = queries.get(side).openSink(probe, side);
            List<VectorSchemaRoot> share = input.share(side, SIDE);
            tasks.start(() -> send(sink, share, round.passes()));
            Receiver built = queries.get(SIDE + side).openReceiver(build, side);
            Receiver probed = queries.get(SIDE + side).openReceiver(probe, side);
            IntStream.range(0, DRIVERS)
                    .forEach(driver ->
                            tasks.start(() -> join(built.source(driver), probed.source(driver), round.newTally())));
        }
        tasks.await();
        Cluster.finish(queries);
    }

    private HotKeys sample() {
        HotKeySampler sampler = HotKeySampler.of(key, SIDE * DRIVERS);
        input.batches().stream().limit(SAMPLED_BATCHES).forEach(sampler::add);
        return sampler.hotKeys();
    }

    private Exchange exchange(String name, Schema schema, int senders, Partitioning partitioning) {
        return Exchange.builder(name, schema)
                .partitioning(partitioning)
                .senders(cluster.addresses().subList(0, senders))
                .receivers(cluster.addresses().subList(SIDE, 2 * SIDE))
                .driversPerReceiver(DRIVERS)
                .build();
    }

    private static void send(Sink sink, List<VectorSchemaRoot> batches, int passes) throws InterruptedException {
        for (int pass = 0; pass < passes; pass++) {
            for (VectorSchemaRoot batch : batches) {
                sink.write(batch);
            }
        }
        sink.finish();
    }

    private static void join(Source built, Source probed, RowChecksum tally) throws InterruptedException {
        Set<Long> table = new HashSet<>();
        SourceReader.all(built, batch -> {
            BigIntVector keys = (BigIntVector) batch.getVector(0);
            IntStream.range(0, batch.getRowCount()).forEach(row -> table.add(keys.get(row)));
        });
        SourceReader.all(probed, batch -> {
            BigIntVector keys = (BigIntVector) batch.getVector(0);
            for (int row = 0; row < batch.getRowCount(); row++) {
                if (!table.contains(keys.get(row))) {
                    throw new IllegalStateException("Key " + keys.get(row) + " did not meet its build row.");
                }
            }
            tally.add(batch);
        });
    }
}
