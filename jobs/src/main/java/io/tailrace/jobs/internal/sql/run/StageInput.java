package io.tailrace.jobs.internal.sql.run;

import io.tailrace.Source;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.apache.arrow.vector.ipc.ArrowReader;

/** What a worker receives through one exchange: a stream for its only reader, or a table if it needs the rows twice. */
final class StageInput implements FragmentInput {
    private final StageExchange exchange;
    private final Source source;
    private final WorkerContext context;
    private final CountDownLatch readers;
    private final CompletableFuture<Void> readable = new CompletableFuture<>();

    StageInput(StageExchange exchange, Source source, WorkerContext context) {
        this.exchange = exchange;
        this.source = source;
        this.context = context;
        this.readers = new CountDownLatch(exchange.readersOn(context.rank()).size());
        if (!isMaterialized()) {
            readable.complete(null);
        }
    }

    @Override
    public StageExchange exchange() {
        return exchange;
    }

    @Override
    public ArrowReader open() {
        return source.asReader();
    }

    @Override
    public void closeStream() {
        source.close();
    }

    @Override
    public boolean isMaterialized() {
        return exchange.isMaterializedOn(context.rank());
    }

    @Override
    public CompletableFuture<Void> readable() {
        return readable;
    }

    @Override
    public String table() {
        return SqlText.identifier("tailrace rows of " + exchange.name());
    }

    /** Fills the table, which DuckDB keeps in memory while there is room, and drops it after its last reader. */
    void materialize() throws InterruptedException {
        try (DuckDbSession session = context.duckDb().session()) {
            session.execute("SET SESSION preserve_insertion_order = " + exchange.isWhole());
            session.execute("CREATE TABLE " + table() + " AS "
                    + session.register(source.asReader(), exchange.stage().rowSchema()));
            readable.complete(null);
            readers.await();
            session.execute("DROP TABLE " + table());
        } catch (RuntimeException | Error e) {
            readable.completeExceptionally(e);
            throw e;
        }
    }

    /** The last reader stops the senders. */
    @Override
    public void release() {
        readers.countDown();
        if (readers.getCount() == 0) {
            source.close();
        }
    }
}
