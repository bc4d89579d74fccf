package io.tailrace.jobs.internal.sql.run;

import io.tailrace.Source;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.duckdb.Session;
import io.tailrace.jobs.internal.duckdb.Sql;
import io.tailrace.jobs.internal.sql.plan.Channel;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;

/** What a worker receives through one channel: a stream for its only reader, or a table if it needs the rows twice. */
final class Inbox {
    private final Channel channel;
    private final Source source;
    private final Workspace workspace;
    private final CountDownLatch readers;
    private final CompletableFuture<Void> readable = new CompletableFuture<>();

    Inbox(Channel channel, Source source, Workspace workspace) {
        this.channel = channel;
        this.source = source;
        this.workspace = workspace;
        this.readers = new CountDownLatch(channel.readersOn(workspace.rank()).size());
        if (!isStored()) {
            readable.complete(null);
        }
    }

    Channel channel() {
        return channel;
    }

    Source source() {
        return source;
    }

    boolean isStored() {
        return channel.isStoredOn(workspace.rank());
    }

    CompletableFuture<Void> readable() {
        return readable;
    }

    String table() {
        return Sql.identifier("tailrace rows of " + channel.name());
    }

    /** Fills the table, which DuckDB keeps in memory while there is room, and drops it after its last reader. */
    void store() throws InterruptedException {
        try (Session session = workspace.duckDb().session()) {
            session.execute("SET SESSION preserve_insertion_order = " + channel.isWhole());
            session.execute("CREATE TABLE " + table() + " AS "
                    + session.register(source.asReader(), channel.stage().layout()));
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
