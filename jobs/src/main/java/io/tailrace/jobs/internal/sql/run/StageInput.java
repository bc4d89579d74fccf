package io.tailrace.jobs.internal.sql.run;

import io.tailrace.Source;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;

/** What a worker receives through one channel: a stream for its only reader, or a table if it needs the rows twice. */
final class StageInput {
    private final StageExchange channel;
    private final Source source;
    private final WorkerContext context;
    private final CountDownLatch readers;
    private final CompletableFuture<Void> readable = new CompletableFuture<>();

    StageInput(StageExchange channel, Source source, WorkerContext context) {
        this.channel = channel;
        this.source = source;
        this.context = context;
        this.readers = new CountDownLatch(channel.readersOn(context.rank()).size());
        if (!isStored()) {
            readable.complete(null);
        }
    }

    StageExchange channel() {
        return channel;
    }

    Source source() {
        return source;
    }

    boolean isStored() {
        return channel.isStoredOn(context.rank());
    }

    CompletableFuture<Void> readable() {
        return readable;
    }

    String table() {
        return SqlText.identifier("tailrace rows of " + channel.name());
    }

    /** Fills the table, which DuckDB keeps in memory while there is room, and drops it after its last reader. */
    void store() throws InterruptedException {
        try (DuckDbSession session = context.duckDb().session()) {
            session.execute("SET SESSION preserve_insertion_order = " + channel.isWhole());
            session.execute("CREATE TABLE " + table() + " AS "
                    + session.register(source.asReader(), channel.stage().rowSchema()));
            readable.complete(null);
            readers.await();
            session.execute("DROP TABLE " + table());
        } catch (RuntimeException | Error e) {
            readable.completeExceptionally(e);
            throw e;
        }
    }

    /** Each reader calls this once, when it has had enough. The last one stops the senders. */
    void leave() {
        readers.countDown();
        if (readers.getCount() == 0) {
            source.close();
        }
    }
}
