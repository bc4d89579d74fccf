package io.tailrace.bench.exchange;

import io.tailrace.Query;
import io.tailrace.Receiver;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.bench.harness.Crew;
import io.tailrace.bench.harness.Rig;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.Tally;
import io.tailrace.bench.input.Input;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;

/** A hash shuffle from two senders to two receivers. */
public final class ShuffleRig implements Rig {
    private static final int SIDE = 2;

    private final Input input;
    private final Cluster cluster;
    private final Exchange exchange;

    /**
     * How the shuffle is laid out.
     *
     * @param nodes 4 makes every row cross TCP; 2 gives each node a sender and a receiver
     * @param lanes the number of drivers over both receivers
     */
    public record Shape(String key, int nodes, int lanes, Compression compression) {}

    public ShuffleRig(Input input, Shape shape, Link link) throws Exception {
        this.input = input;
        cluster = new Cluster(input, shape.nodes(), link);
        List<Address> nodes = cluster.addresses();
        exchange = Exchange.builder("shuffle", input.schema())
                .partitioning(Partitioning.hash(shape.key()))
                .senders(nodes.subList(0, SIDE))
                .receivers(nodes.subList(nodes.size() - SIDE, nodes.size()))
                .driversPerReceiver(shape.lanes() / SIDE)
                .compression(shape.compression())
                .build();
    }

    @Override
    public void run(Round round) throws Exception {
        List<Query> queries = cluster.openQuery();
        Crew crew = new Crew();
        for (int index = 0; index < SIDE; index++) {
            Receiver receiver = queries.get(queries.size() - SIDE + index).openReceiver(exchange, index);
            for (int driver = 0; driver < exchange.driversPerReceiver(); driver++) {
                Source source = receiver.source(driver);
                Tally tally = round.newTally();
                crew.start(() -> Drain.all(source, tally::add));
            }
            Sink sink = queries.get(index).openSink(exchange, index);
            List<VectorSchemaRoot> share = input.share(index, SIDE);
            crew.start(() -> {
                for (int pass = 0; pass < round.passes(); pass++) {
                    for (VectorSchemaRoot batch : share) {
                        sink.write(batch);
                    }
                }
                sink.finish();
            });
        }
        crew.await();
        Cluster.finish(queries);
    }
}
