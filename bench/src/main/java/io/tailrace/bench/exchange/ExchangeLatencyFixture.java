package io.tailrace.bench.exchange;

import static java.util.Objects.requireNonNull;

import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.bench.harness.LatencyFixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.bench.input.Input;
import io.tailrace.data.Batch;
import io.tailrace.spec.Exchange;
import java.util.List;

/** A small batch to a thread on another node, which sends it back. */
public final class ExchangeLatencyFixture extends LatencyFixture {
    private final Cluster cluster;

    public ExchangeLatencyFixture(Input input) throws Exception {
        super(input);
        cluster = new Cluster(input, 2, Link.LOOPBACK);
    }

    @Override
    public void run(Round round) throws Exception {
        List<Query> queries = cluster.openQuery();
        Exchange there = cluster.gather("there", 0, 1);
        Exchange back = cluster.gather("back", 1, 0);
        Source arriving = queries.get(1).openReceiver(there, 0).source(0);
        Source returning = queries.get(0).openReceiver(back, 0).source(0);
        Sink out = queries.get(0).openSink(there, 0);
        Sink echo = queries.get(1).openSink(back, 0);
        TaskGroup tasks = new TaskGroup();
        tasks.start(() -> {
            for (Batch batch = arriving.take(); batch != null; batch = arriving.take()) {
                echo.write(batch);
                echo.flush();
            }
            echo.finish();
        });
        time(round, (ping, tally) -> {
            out.write(ping);
            out.flush();
            try (Batch batch = requireNonNull(returning.take())) {
                tally.add(batch.root());
            }
        });
        out.finish();
        SourceReader.all(returning, round.newTally()::add);
        tasks.await();
        Cluster.finish(queries);
    }
}
