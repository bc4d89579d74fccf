package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.sql.plan.SqlFragment;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.vector.ipc.ArrowReader;

/** The partitions of a stored stage that one task of a fragment reads. */
final class StoredInput implements FragmentInput, AutoCloseable {
    private final StageExchange exchange;
    private final Callable<ArrowReader> rows;
    private final WorkerContext context;
    private final String table;
    private final boolean materialized;

    StoredInput(StageExchange exchange, SqlFragment reader, Callable<ArrowReader> rows, WorkerContext context) {
        this.exchange = exchange;
        this.rows = rows;
        this.context = context;
        table = SqlText.identifier("tailrace stored rows " + context.nextTempId());
        materialized = reader.scans().getOrDefault(exchange.stage().name(), 0) > 1;
    }

    /** Fills the table, if there is to be one. */
    void load() {
        if (materialized) {
            try (DuckDbSession session = context.duckDb().session()) {
                session.execute("SET SESSION preserve_insertion_order = " + exchange.isWhole());
                session.execute("CREATE TABLE " + table + " AS "
                        + session.register(open(), exchange.stage().rowSchema()));
            }
        }
    }

    @Override
    public StageExchange exchange() {
        return exchange;
    }

    @Override
    public CompletableFuture<Void> readable() {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public boolean isMaterialized() {
        return materialized;
    }

    @Override
    public String table() {
        return table;
    }

    @Override
    public ArrowReader open() {
        try {
            return rows.call();
        } catch (Exception e) {
            throw JobErrors.explain(e);
        }
    }

    /** A stored stream waits only for requests, which end by themselves. */
    @Override
    public void closeStream() {}

    @Override
    public void release() {}

    @Override
    public void close() {
        if (materialized) {
            try (DuckDbSession session = context.duckDb().session()) {
                session.execute("DROP TABLE IF EXISTS " + table);
            }
        }
    }
}
