package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.internal.Worker;
import io.tailrace.jobs.internal.sql.plan.Channel;
import io.tailrace.jobs.internal.sql.plan.Stage;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;

/** Describes a job's channels as exchanges, which share the node's memory evenly. */
final class Exchanges {
    private static final long MOST_BUFFER_BYTES = 16 << 20;
    private static final long LEAST_BUFFER_BYTES = 256 << 10;

    private Exchanges() {}

    static Exchange of(Channel channel, int channels, Worker worker) {
        Stage stage = channel.stage();
        List<Address> all = worker.query().members();
        // A third for the sinks, a third for the receivers, and the rest for filters and the batches that DuckDB holds.
        long share = worker.workspace().budget().exchangeBytes() / 3 / channels;
        long bufferBytes = Math.max(LEAST_BUFFER_BYTES, Math.min(MOST_BUFFER_BYTES, share));
        Exchange.Builder exchange = worker.exchange(
                        channel.name(), stage.layout().schema())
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
        return Worker.build(exchange);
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
