package io.tailrace.jobs.internal.sql.plan;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.internal.sql.script.ExchangeClause;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;

/**
 * One exchange, which takes a stage's rows to some of its readers.
 *
 * @param toAll whether every worker receives. Otherwise worker 0 gets all the rows.
 */
public record StageExchange(String name, Stage stage, boolean toAll, List<SqlFragment> readers) {
    private static final long MAX_BUFFER_BYTES = 16 << 20;
    private static final long MIN_BUFFER_BYTES = 256 << 10;

    public boolean reaches(int rank) {
        return toAll || rank == 0;
    }

    /** Whether a receiver gets every row, so that it can have them in the stage's order. */
    public boolean isWhole() {
        return !toAll || stage.clause().kind() == ExchangeClause.Kind.BROADCAST;
    }

    /** Whether the rows arrive in an order that a reader may depend on. */
    public boolean isOrdered() {
        return isWhole() && (!stage.order().isEmpty() || stage.fragment().singleNode());
    }

    public List<SqlFragment> readersOn(int rank) {
        return reaches(rank)
                ? readers.stream().filter(reader -> reader.runsOn(rank)).toList()
                : List.of();
    }

    /** Whether that worker scans the rows more than once, and so stores them in a table: a stream can be scanned once. */
    public boolean isMaterializedOn(int rank) {
        return readersOn(rank).stream()
                        .mapToInt(reader -> reader.scans().getOrDefault(stage.name(), 0))
                        .sum()
                > 1;
    }

    /** The size of a sink's buffer, and of a receiver's. A job's exchanges share the node's memory evenly. */
    public static long bufferBytes(int exchangeCount, WorkerContext context) {
        // A third for the sinks, a third for the receivers, and the rest for filters and the batches that DuckDB holds.
        long share = context.resources().exchangeBytes() / 3 / exchangeCount;
        return Math.max(MIN_BUFFER_BYTES, Math.min(MAX_BUFFER_BYTES, share));
    }

    /** The exchange that carries these rows. */
    @CanIgnoreReturnValue
    public Exchange build(int exchangeCount, Worker worker) {

        List<Address> all = worker.query().members();
        long bufferBytes = bufferBytes(exchangeCount, worker.context());
        Exchange.Builder builder = worker.exchanges()
                .allToAll(name, stage.rowSchema().schema())
                .senders(stage.fragment().singleNode() ? all.subList(0, 1) : all)
                .receivers(toAll ? all : all.subList(0, 1))
                .partitioning(partitioning())
                .sinkBufferBytes(bufferBytes)
                .receiverBufferBytes(bufferBytes);
        if (isWhole() && !stage.order().isEmpty()) {
            builder.mergeBy(stage.order());
        } else if (stage.fragment().singleNode()) {
            builder.keepOrder();
        }
        return JobExchanges.build(builder);
    }

    private Partitioning hash(List<String> columns) {
        return switch (stage.clause().routing()) {
            case SPREAD_HOT_KEYS -> Partitioning.spreadHotKeys(columns, stage.hotKeys());
            case REPLICATE_HOT_KEYS -> Partitioning.replicateHotKeys(columns, stage.hotKeys());
            case REPLICATE_NULLS -> Partitioning.replicateNullsAndAny(Partitioning.hash(columns));
            case PLAIN, BY_RANK -> Partitioning.hash(columns);
        };
    }

    public Partitioning partitioning() {
        return switch (stage.clause().kind()) {
            case HASH -> hash(stage.clause().columns());
            case BROADCAST -> Partitioning.broadcast();
            case GATHER, MERGE -> Partitioning.gather();
            case ROUND_ROBIN -> Partitioning.roundRobin();
        };
    }
}
