package io.tailrace;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.data.Batch;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.meter.LiveCounters;
import io.tailrace.internal.query.LocalMember;
import io.tailrace.internal.receive.ReceivedBlock;
import io.tailrace.internal.receive.ReceiverEndpoint;
import io.tailrace.profile.Counter;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/**
 * Implements {@link Source}: turns blocks into batches on the driver's thread. It is over once it is exhausted or
 * closed, or its query has failed. Any thread can end it, and if a read is in progress then, the reading thread closes
 * the {@link BlockSupplier} as it returns.
 */
final class DriverSource implements Source {
    private final LocalMember member;
    private final ReceiverEndpoint endpoint;
    private final int driver;
    private final BlockSupplier supplier;
    private final RuntimeFilterChain filters;
    private final LiveCounters counters;
    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    private @Nullable BlockReader reader;

    @GuardedBy("this")
    private boolean reading;

    private volatile boolean over;

    DriverSource(
            LocalMember member,
            ReceiverEndpoint endpoint,
            int driver,
            BlockSupplier supplier,
            RuntimeFilterChain filters) {
        this.member = member;
        this.endpoint = endpoint;
        this.driver = driver;

        this.supplier = new FilteringBlockSupplier(
                supplier, filters, endpoint.layout, member.memory().allocator());
        this.filters = filters;
        counters = endpoint.counters(driver);
        member.memory().retain();
    }

    @Override
    public @Nullable Batch poll() {
        return poll(() -> endpoint.layout.newBatch(member.memory().allocator()));
    }

    /** Loads the next block into a batch from the supplier, which is closed if that fails. */
    @Nullable
    Batch poll(Supplier<Batch> vectors) {
        member.checkNotFailed();
        if (!beginReading()) {
            member.checkNotFailed();
            return null;
        }
        try {
            return read(vectors);
        } catch (RuntimeException | Error e) {
            member.fail(e);
            member.checkNotFailed();
            throw e;
        } finally {
            endReading();
        }
    }

    private @Nullable Batch read(Supplier<Batch> vectors) {
        long start = System.nanoTime() - filters.nanos();
        ReceivedBlock taken = supplier.next();
        if (taken == null) {
            return null;
        }
        try (Block block = taken.block()) {
            if (over) {
                // Closed meanwhile: a merge may have mistaken its discarded lanes for ended ones.
                counters.add(Counter.ROWS_DROPPED, block.rows());
                return null;
            }
            if (reader == null) {
                reader = new BlockReader(endpoint.layout);
            }
            Batch batch = vectors.get();
            try {
                reader.load(block, taken.trusted(), batch);
            } catch (RuntimeException | Error e) {
                batch.close();
                throw e;
            }
            counters.add(Counter.ROWS_RECEIVED, block.rows());
            counters.add(Counter.BATCHES_RECEIVED, 1);
            counters.add(Counter.DECODE_NANOS, System.nanoTime() - filters.nanos() - start);
            return batch;
        }
    }

    private synchronized boolean beginReading() {
        if (reading) {
            throw new IllegalStateException("Only one thread at a time may read a source of " + endpoint.name() + ".");
        }
        reading = !over;
        return reading;
    }

    private void endReading() {
        boolean endedMeanwhile;
        synchronized (this) {
            reading = false;
            endedMeanwhile = over;
        }
        if (endedMeanwhile) {
            free();
        } else {
            endIfExhausted();
        }
    }

    /** Any thread. */
    void endIfExhausted() {
        synchronized (this) {
            if (over || reading || !supplier.isExhausted()) {
                return;
            }
            over = true;
        }
        free();
        leave();
    }

    @Override
    public void close() {
        boolean idle;
        synchronized (this) {
            if (over) {
                return;
            }
            over = true;
            idle = !reading;
        }
        if (idle) {
            free();
        }
        leave();
    }

    private void free() {
        supplier.close();
        member.memory().close();
    }

    private void leave() {
        endpoint.leave(driver);
        ended.complete(null);
    }

    @Override
    public boolean isFinished() {
        endIfExhausted();
        // A failure closes the source, but only after it has been recorded.
        return over && !member.hasFailed();
    }

    @Override
    public CompletableFuture<Void> ready() {
        return Waits.ownCopy(sharedReady());
    }

    /** Do not complete it. */
    CompletableFuture<Void> sharedReady() {
        synchronized (this) {
            if (!over && !reading && !supplier.isExhausted()) {
                return supplier.ready();
            }
        }
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public @Nullable Batch take() throws InterruptedException {
        Batch batch = poll();
        while (batch == null && !isFinished()) {
            Waits.await(sharedReady());
            batch = poll();
        }
        return batch;
    }

    @Override
    public void addFilter(RuntimeFilter filter, List<String> columns) {
        filters.add(filter, columns);
    }

    @Override
    public ArrowReader asReader() {
        return new SourceArrowReader(this, member.memory().allocator(), endpoint.layout);
    }

    /** Like {@link #isFinished}, but with no side effect, so that it is safe under a lock. */
    synchronized boolean peekFinished() {
        return over || (!reading && supplier.isExhausted());
    }

    /** Completes once it is over and its receiver knows. */
    CompletableFuture<Void> ended() {
        return ended;
    }
}
