package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.internal.sql.plan.Stage;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;

/** Builds the {@link Exchange} for each {@link StageExchange} of a job. They share the node's memory evenly. */
final class StageExchangeFactory {
    private static final long MAX_BUFFER_BYTES = 16 << 20;
    private static final long MIN_BUFFER_BYTES = 256 << 10;

    private StageExchangeFactory() {}

    static Exchange of(StageExchange exchange, int exchangeCount, Worker worker) {
        Stage stage = exchange.stage();
        List<Address> all = worker.query().members();
        // A third for the sinks, a third for the receivers, and the rest for filters and the batches that DuckDB holds.
        long share = worker.context().resources().exchangeBytes() / 3 / exchangeCount;
        long bufferBytes = Math.max(MIN_BUFFER_BYTES, Math.min(MAX_BUFFER_BYTES, share));
        Exchange.Builder builder = worker.exchanges()
                .allToAll(exchange.name(), stage.rowSchema().schema())
                .senders(stage.fragment().singleNode() ? all.subList(0, 1) : all)
                .receivers(exchange.toAll() ? all : all.subList(0, 1))
                .partitioning(partitioning(stage))
                .sinkBufferBytes(bufferBytes)
                .receiverBufferBytes(bufferBytes);
        if (exchange.isWhole() && !stage.order().isEmpty()) {
            builder.mergeBy(stage.order());
        } else if (stage.fragment().singleNode()) {
            builder.keepOrder();
        }
        return JobExchanges.build(builder);
    }

    private static Partitioning partitioning(Stage stage) {
        return switch (stage.clause().kind()) {
            case HASH -> Partitioning.hash(stage.clause().columns());
            case BROADCAST -> Partitioning.broadcast();
            case GATHER, MERGE -> Partitioning.gather();
            case ROUND_ROBIN -> Partitioning.roundRobin();
        };
    }
}
