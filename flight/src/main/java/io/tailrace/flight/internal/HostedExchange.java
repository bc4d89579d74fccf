package io.tailrace.flight.internal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.Status;
import io.tailrace.Node;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * One exchange that a client has created. It starts with the first sender's schema, and is over when every sender and
 * reader is done, or at its first failure. Thread-safe; futures complete with no lock held.
 */
@SuppressWarnings("FutureReturnValueIgnored") // The callbacks do not throw.
final class HostedExchange {
    final ExchangeRequest request;
    final ExchangeRows rows;
    /** Completes with the schema that clients see. */
    final CompletableFuture<Schema> started = new CompletableFuture<>();
    /** Completes with what every client is told. */
    final CompletableFuture<Status> failure = new CompletableFuture<>();

    final CompletableFuture<Void> succeeded = new CompletableFuture<>();

    @GuardedBy("this")
    private final StreamSlots senders;

    @GuardedBy("this")
    private final StreamSlots readers;

    @GuardedBy("this")
    private @Nullable Schema schema;

    @GuardedBy("this")
    private int firstSender;

    private volatile long activeNanos = System.nanoTime();

    HostedExchange(ExchangeRequest request, Node node, BufferAllocator parkedMemory) {
        this.request = request;
        rows = new ExchangeRows(request, node, new ParkedRows(parkedMemory), this::fail);
        failure.thenRun(() -> rows.end(false));
        succeeded.thenRun(() -> rows.end(true));
        senders = new StreamSlots("sender", "DoPut", request.senders());
        readers = new StreamSlots("partition", "DoGet", request.partitions());
    }

    void touch() {
        activeNanos = System.nanoTime();
    }

    long idleNanos() {
        return System.nanoTime() - activeNanos;
    }

    synchronized int claimSender(String number) {
        touch();
        return senders.claim(number, request.name());
    }

    synchronized int claimReader(String number) {
        touch();
        return readers.claim(number, request.name());
    }

    /** Starts the exchange with this schema, or checks the schema against the one that it started with. */
    RunningExchange start(int sender, Schema offered) {
        Schema settled;
        synchronized (this) {
            if (schema == null) {
                schema = SenderSchemas.withOwnDictionaryIds(offered);
                firstSender = sender;
            } else {
                SenderSchemas.checkSame(schema, firstSender, offered);
            }
            settled = schema;
        }
        RunningExchange running = rows.join(settled);
        started.complete(settled);
        return running;
    }

    void senderDone(int sender) {
        synchronized (this) {
            senders.complete(sender);
        }
        endIfComplete();
    }

    void readerDone(int partition) {
        synchronized (this) {
            readers.complete(partition);
        }
        endIfComplete();
    }

    synchronized void readerWithdrew(int partition) {
        readers.release(partition);
    }

    private void endIfComplete() {
        touch();
        if (isComplete()) {
            succeeded.complete(null);
        }
    }

    private synchronized boolean isComplete() {
        return senders.isComplete() && readers.isComplete();
    }

    void senderFailed(int sender, Status cause) {
        String who = "Sender " + sender + " of exchange '" + request.name() + "'";
        fail(
                cause.getCode() == Status.Code.CANCELLED
                        ? Status.ABORTED.withDescription(who + " broke off before its last row.")
                        : GrpcStatuses.with(cause, who + " failed. " + cause.getDescription()));
    }

    void expire(String idleTime) {
        List<String> awaited = new ArrayList<>();
        synchronized (this) {
            awaited.addAll(senders.awaited());
            awaited.addAll(readers.awaited());
        }
        fail(GrpcStatuses.with(
                Status.DEADLINE_EXCEEDED,
                "Exchange '" + request.name() + "' expired: no row was put or read for " + idleTime
                        + ". It was waiting for " + String.join(", ", awaited) + "."));
    }

    /** Does nothing if it is already over. */
    void fail(Status status) {
        if (!succeeded.isDone() && !failure.isDone()) {
            touch();
            failure.complete(status);
        }
    }

    /** The description, and how far the exchange has come. */
    synchronized ObjectNode report() {
        return request.toJson().put("sendersDone", senders.completed()).put("partitionsDone", readers.completed());
    }
}
