package io.tailrace;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.query.LocalMember;
import io.tailrace.internal.send.SenderEndpoint;
import io.tailrace.internal.send.SinkWriter;
import io.tailrace.profile.Statistics;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** Implements {@link Sink} over a {@link SinkWriter}: it adds the blocking calls, and throws the query's failure. */
final class DriverSink implements Sink {
    private static final DictionaryProvider NO_DICTIONARIES = new DictionaryProvider.MapDictionaryProvider();

    private final LocalMember member;
    private final SenderEndpoint endpoint;
    private final SinkWriter writer;
    private final RuntimeFilterChain filters;

    private volatile boolean finished;

    DriverSink(LocalMember member, SenderEndpoint endpoint, SinkWriter writer, RuntimeFilterChain filters) {
        this.member = member;
        this.endpoint = endpoint;
        this.writer = writer;
        this.filters = filters;
    }

    @Override
    public void write(VectorSchemaRoot rows) throws InterruptedException {
        write(rows, NO_DICTIONARIES);
    }

    @Override
    public void write(VectorSchemaRoot rows, DictionaryProvider dictionaries) throws InterruptedException {
        checkWritable();
        while (!writer.begin(rows, dictionaries)) {
            awaitRoom();
        }
        while (!writer.advance()) {
            awaitRoom();
        }
    }

    @Override
    public void write(Batch batch) throws InterruptedException {
        boolean taken = false;
        try {
            checkWritable();
            while (!writer.begin(batch)) {
                awaitRoom();
            }
            taken = true;
        } finally {
            if (!taken) {
                batch.close();
            }
        }
        while (!writer.advance()) {
            awaitRoom();
        }
    }

    private void awaitRoom() throws InterruptedException {
        member.checkNotFailed();
        try {
            Waits.await(writer.ready());
        } catch (InterruptedException e) {
            member.fail(e);
            throw e;
        }
        checkWritable();
    }

    @Override
    public boolean offer(Batch batch) {
        boolean taken;
        try {
            checkWritable();
            taken = writer.begin(batch);
            if (!taken) {
                member.checkNotFailed();
            }
        } catch (RuntimeException | Error e) {
            batch.close();
            throw e;
        }
        if (taken) {
            writer.advance();
        }
        return taken;
    }

    private void checkWritable() {
        member.checkNotFailed();
        if (finished) {
            throw new IllegalStateException("This sink of " + endpoint.name() + " has finished.");
        }
    }

    @Override
    public CompletableFuture<Void> ready() {
        return Waits.ownCopy(writer.ready());
    }

    @Override
    public boolean wantsInput() {
        return endpoint.wantsInput();
    }

    @Override
    public CompletableFuture<Void> stopped() {
        return Waits.ownCopy(endpoint.stopped());
    }

    @Override
    public void addFilter(RuntimeFilter filter, List<String> columns) {
        filters.add(filter, columns);
        writer.filterWith(filters);
    }

    @Override
    public void flush() {
        member.checkNotFailed();
        writer.flush();
    }

    @Override
    public void report(Statistics delta) {
        endpoint.report(delta);
    }

    @Override
    public CompletableFuture<Void> finishAsync() {
        if (!finished) {
            finished = true;
            try {
                writer.finish();
            } catch (RuntimeException e) {
                member.fail(e);
            }
        }
        // A member succeeds only after its senders are done, so its outcome can only come first as a failure.
        return endpoint.done().runAfterEither(member.outcome(), () -> {}).thenRun(member::checkNotFailed);
    }

    @Override
    public void finish() throws InterruptedException {
        Waits.await(finishAsync());
    }

    @Override
    public void close() {
        if (!finished) {
            member.fail(new ExchangeException(
                    Kind.FAILED,
                    "Query '" + member.id() + "' failed on "
                            + member.addresses().get(member.rank()) + ": a sink of " + endpoint.name()
                            + " was closed before it had finished."));
        }
    }
}
