package io.tailrace.bench.exchange;

import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.bench.input.Input;
import io.tailrace.spec.Exchange;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Whole batches from one node to another. */
public final class StreamFixture implements Fixture {
    private final Input input;
    private final Cluster cluster;
    private final Exchange exchange;

    public StreamFixture(Input input) throws Exception {
        this.input = input;
        cluster = new Cluster(input, 2, Link.LOOPBACK);
        exchange = cluster.gather("stream", 0, 1);
    }

    @Override
    public void run(Round round) throws Exception {
        List<Query> queries = cluster.openQuery();
        Source source = queries.get(1).openReceiver(exchange, 0).source(0);
        Sink sink = queries.get(0).openSink(exchange, 0);
        TaskGroup tasks = new TaskGroup();
        tasks.start(() -> SourceReader.all(source, round.newTally()::add));
        for (int pass = 0; pass < round.passes(); pass++) {
            for (VectorSchemaRoot batch : input.batches()) {
                sink.write(ReplaySource.lend(batch));
            }
        }
        sink.finish();
        tasks.await();
        Cluster.finish(queries);
    }
}
