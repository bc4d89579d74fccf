package io.tailrace.flight.internal;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import io.grpc.Status;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/** Gives each DoPut and DoGet a thread, for as many as the memory allows. Thread-safe. */
public final class StreamThreads implements AutoCloseable {
    private final int limit;
    private final Semaphore slots;
    private final ExecutorService threads = Executors.newCachedThreadPool(new ThreadFactoryBuilder()
            .setNameFormat("tailrace-flight-%d")
            .setDaemon(true)
            .build());

    StreamThreads(int limit) {
        this.limit = limit;
        slots = new Semaphore(limit);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    <I, O> StreamCall<I, O> start(StreamCall<I, O> call) {
        if (slots.tryAcquire()) {
            call.ended.thenRun(slots::release);
            call.start(threads);
        } else {
            call.close(Status.RESOURCE_EXHAUSTED.withDescription("The gateway's memory allows " + limit
                    + " DoPut and DoGet calls at once: make fewer, or give it more memory."));
        }
        return call;
    }

    public int open() {
        return limit - slots.availablePermits();
    }

    @Override
    public void close() {
        threads.shutdownNow();
        Uninterruptibles.awaitTerminationUninterruptibly(threads);
    }
}
