package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.internal.sql.plan.Stage;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;

/** Describes a job's channels as exchanges, which share the node's memory evenly. */
final class StageExchangeFactory {
    private static final long MAX_BUFFER_BYTES = 16 << 20;
    private static final long MIN_BUFFER_BYTES = 256 << 10;

    private StageExchangeFactory() {}

    static Exchange of(StageExchange channel, int channels, Worker worker) {
        Stage stage = channel.stage();
        List<Address> all = worker.query().members();
        // A third for the sinks, a third for the receivers, and the rest for filters and the batches that DuckDB holds.
        long share = worker.context().resources().exchangeBytes() / 3 / channels;
        long bufferBytes = Math.max(MIN_BUFFER_BYTES, Math.min(MAX_BUFFER_BYTES, share));
        Exchange.Builder exchange = worker.exchanges()
                .allToAll(channel.name(), stage.rowSchema().schema())
                .senders(stage.step().once() ? all.subList(0, 1) : all)
                .receivers(channel.toAll() ? all : all.subList(0, 1))
                .partitioning(partitioning(stage))
                .sinkBufferBytes(bufferBytes)
                .receiverBufferBytes(bufferBytes);
        if (channel.isWhole() && !stage.order().isEmpty()) {
            exchange.mergeBy(stage.order());
        } else if (stage.step().once()) {
            exchange.keepOrder();
        }
        return JobExchanges.build(exchange);
    }

    private static Partitioning partitioning(Stage stage) {
        return switch (stage.route().kind()) {
            case HASH -> Partitioning.hash(stage.route().columns());
            case BROADCAST -> Partitioning.broadcast();
            case GATHER, MERGE -> Partitioning.gather();
            case ROUND_ROBIN -> Partitioning.roundRobin();
        };
    }
}
