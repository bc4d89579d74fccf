package io.tailrace.flight.internal;

import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A call that is served by a thread of its own. gRPC's callbacks note what happened and wake that thread, whose every
 * wait also ends when the client goes or the exchange fails. Before the call has an exchange, and after it has been
 * closed, no exchange's expiry can end it, so then the idle timeout applies to the call itself.
 */
abstract class StreamCall<I, O> extends ServerCall.Listener<I> {
    protected final ServerCall<I, O> call;
    protected final GatewayServices services;

    /** Completes when gRPC holds nothing more for this call. */
    final CompletableFuture<Void> ended = new CompletableFuture<>();

    private final Semaphore wakeUps = new Semaphore(0);

    private final AtomicBoolean closed = new AtomicBoolean();

    private final StreamResetter reset = StreamResetter.current();
    private volatile @Nullable Status stopped;
    private volatile boolean halfClosed;

    StreamCall(ServerCall<I, O> call, GatewayServices services) {
        this.call = call;
        this.services = services;
    }

    /** Does the call's work. It throws to end the call with an error. */
    protected abstract void serve() throws InterruptedException;

    /** On the event loop. The first message says what the call is about, and is asked for before the client can go. */
    final void start(Executor threads) {
        call.request(1);
        threads.execute(() -> {
            Status status = Status.OK;
            try {
                serve();
            } catch (InterruptedException | RuntimeException | Error e) {
                status = GrpcStatuses.of(e);
            }
            close(status);
        });
    }

    /** Only the first status counts. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    final void close(Status status) {
        if (closed.compareAndSet(false, true)) {
            ended.copy()
                    .orTimeout(services.idleTimeout().toNanos(), TimeUnit.NANOSECONDS)
                    .whenComplete((done, late) -> {
                        if (late != null) {
                            reset.run();
                        }
                    });
            call.close(status, new Metadata());
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    protected final void stopWith(HostedExchange exchange) {
        exchange.failure.thenAccept(this::stop);
    }

    protected final void stop(Status status) {
        stopped = status;
        wake();
    }

    @Override
    public void onCancel() {
        stop(Status.CANCELLED);
        ended.complete(null);
    }

    @Override
    public final void onHalfClose() {
        halfClosed = true;
        wake();
    }

    /** Whether the client has sent its last message. */
    protected final boolean isHalfClosed() {
        return halfClosed;
    }

    @Override
    public final void onComplete() {
        ended.complete(null);
    }

    @Override
    public final void onReady() {
        wake();
    }

    protected final void wake() {
        if (wakeUps.availablePermits() == 0) {
            wakeUps.release();
        }
    }

    /** Waits for the message that says which exchange the call is for, or for the end of the client's messages. */
    protected final void awaitFirstMessage(BooleanSupplier hasCome) throws InterruptedException {
        if (!await(
                () -> halfClosed || hasCome.getAsBoolean(),
                services.idleTimeout().toNanos())) {
            throw GrpcStatuses.error(Status.DEADLINE_EXCEEDED, "The call named no exchange within the idle timeout.");
        }
    }

    protected final void await(BooleanSupplier condition) throws InterruptedException {
        var unused = await(condition, Long.MAX_VALUE);
    }

    /** Returns false if the time ran out. Whatever makes the condition true must call {@link #wake} afterwards. */
    protected final boolean await(BooleanSupplier condition, long timeoutNanos) throws InterruptedException {
        long startNanos = System.nanoTime();
        while (true) {
            // Read first, so that what came before the stop is still seen.
            Status status = stopped;
            if (condition.getAsBoolean()) {
                return true;
            }
            if (status != null) {
                throw status.asRuntimeException();
            }
            if (!wakeUps.tryAcquire(timeoutNanos - (System.nanoTime() - startNanos), TimeUnit.NANOSECONDS)) {
                return false;
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    protected final void awaitDone(CompletableFuture<?> future) throws InterruptedException {
        future.whenComplete((value, failure) -> wake());
        await(future::isDone);
    }
}
