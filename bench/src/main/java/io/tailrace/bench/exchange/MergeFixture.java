package io.tailrace.bench.exchange;

import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.bench.input.Input;
import io.tailrace.bench.input.Workload;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.util.Collections;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Sorted senders into a merging receiver on their own node, because the baseline has no network either. */
public final class MergeFixture implements Fixture {
    private final Input input;
    private final Cluster cluster;
    private final Exchange exchange;

    public MergeFixture(Input input) throws Exception {
        this.input = input;
        cluster = new Cluster(input, 1, Link.LOOPBACK);
        exchange = Exchange.builder("merge", input.schema())
                .partitioning(Partitioning.gather())
                .senders(Collections.nCopies(
                        Workload.SORTED_RUNS, cluster.addresses().get(0)))
                .receivers(cluster.addresses())
                .mergeBy(List.of(SortKey.ascending(Workload.SORTED.key())))
                .build();
    }

    @Override
    public void run(Round round) throws Exception {
        for (int pass = 0; pass < round.passes(); pass++) {
            List<Query> queries = cluster.openQuery();
            Source source = queries.get(0).openReceiver(exchange, 0).source(0);
            TaskGroup tasks = new TaskGroup();
            for (int sender = 0; sender < Workload.SORTED_RUNS; sender++) {
                Sink sink = queries.get(0).openSink(exchange, sender);
                List<VectorSchemaRoot> run = input.share(sender, Workload.SORTED_RUNS);
                tasks.start(() -> {
                    for (VectorSchemaRoot batch : run) {
                        sink.write(ReplaySource.lend(batch));
                    }
                    sink.finish();
                });
            }
            SourceReader.all(source, round.newTally()::addSorted);
            tasks.await();
            Cluster.finish(queries);
        }
    }
}
