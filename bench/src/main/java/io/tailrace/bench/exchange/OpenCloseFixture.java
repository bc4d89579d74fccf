package io.tailrace.bench.exchange;

import io.tailrace.Query;
import io.tailrace.Receiver;
import io.tailrace.Sink;
import io.tailrace.bench.harness.LatencyFixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.input.Input;
import io.tailrace.spec.Exchange;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The whole life of a query with one exchange and one small batch, on two nodes that are already connected. */
public final class OpenCloseFixture extends LatencyFixture {
    private final Cluster cluster;

    public OpenCloseFixture(Input input) throws Exception {
        super(input);
        cluster = new Cluster(input, 2, Link.LOOPBACK);
    }

    @Override
    public void run(Round round) throws Exception {
        time(round, (ping, tally) -> {
            List<Query> queries = cluster.openQuery();
            Exchange exchange = cluster.gather("once", 0, 1);
            try (Receiver receiver = queries.get(1).openReceiver(exchange, 0);
                    Sink sink = queries.get(0).openSink(exchange, 0)) {
                sink.write(ping);
                CompletableFuture<Void> sent = sink.finishAsync();
                SourceReader.all(receiver.source(0), tally::add);
                sent.get();
            }
            Cluster.finish(queries);
        });
    }
}
