package io.tailrace.internal.send;

import io.tailrace.data.Batch;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.gather.RowSelector;
import io.tailrace.internal.meter.JfrEvents;
import io.tailrace.internal.partition.BatchSplitter;
import io.tailrace.profile.Counter;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/**
 * One driver's part of a sender: the batch that it is working through, and the rows that it has staged. It never waits.
 *
 * <p>The driver does the work on its own thread. A background thread takes over only when the driver has stopped
 * writing, to send what is staged and the rest of a batch that the writer owns. Whoever holds the lock when the query
 * fails frees the memory as it unlocks, so that a failure never waits for a batch to be split.
 */
public final class SinkWriter {
    private final SenderEndpoint endpoint;
    private final Clock clock;
    private final BlockDispatcher dispatcher;
    private final IntFunction<BatchSplitter> splitters;

    /** A new splitter would replicate another first row. */
    private final boolean keepsSplitter;

    private final FlushTimer timer;
    private final FlushDelays delays;
    private final ReentrantLock lock = new ReentrantLock();

    private BatchSplitter splitter;
    private int blockBytes;
    private boolean splitting;
    private @Nullable Batch owned;
    private @Nullable Block wrapped;
    private boolean flushWanted;
    private long flushedNanos;
    private long flushedBlocks;
    private long countedHashNanos;
    private long countedGatherNanos;

    private volatile CompletableFuture<Void> room = CompletableFuture.completedFuture(null);
    private volatile @Nullable RowSelector filters;
    private volatile boolean ownsRest;
    private volatile boolean hasStaged;
    private volatile boolean finishing;
    private volatile boolean over;

    SinkWriter(SenderEndpoint endpoint, Exchange exchange, BlockLayout layout) {
        this.endpoint = endpoint;
        clock = endpoint.context.clock();
        dispatcher = new BlockDispatcher(endpoint, exchange, layout);
        Partitioning partitioning = withoutLock(exchange.partitioning());
        splitters = bytes -> new BatchSplitter(
                layout,
                ExchangeKernels.limits(exchange, bytes),
                partitioning,
                ExchangeKernels.lanes(exchange),
                dispatcher);
        keepsSplitter = partitioning instanceof Partitioning.ReplicateNullsAndAny;
        blockBytes = endpoint.size.blockBytes();
        splitter = splitters.apply(blockBytes);
        timer = new FlushTimer(clock, this::timerFired);
        delays = FlushDelays.of(exchange);
    }

    /**
     * Releases the lock while a user's function runs. Meanwhile staged rows may be flushed, and a failure may end the
     * writer, so it starts to own the batch only afterwards.
     */
    private Partitioning withoutLock(Partitioning partitioning) {
        if (!(partitioning instanceof Partitioning.Custom custom)) {
            return partitioning;
        }
        return Partitioning.custom(custom.name(), (rows, dictionaries, partitions, out) -> {
            try {
                unlock();
                custom.function().partition(rows, dictionaries, partitions, out);
            } finally {
                lock.lock();
            }
        });
    }

    /**
     * Starts on rows that the caller keeps, and must leave alone until {@link #advance} returns true or the query
     * fails.
     *
     * @return false if the previous batch is still waiting for room
     */
    public boolean begin(VectorSchemaRoot rows, DictionaryProvider dictionaries) {
        return locked(() -> {
            if (!drive()) {
                return false;
            }
            useLargerBlocks();
            count(rows.getRowCount());
            if (!beginFiltered(rows, dictionaries)) {
                splitter.begin(rows, dictionaries, null, 0);
            }
            splitting = !over;
            return splitting;
        });
    }

    /** Starts on a batch, and takes ownership of it if the result is true. Follow it with {@link #advance}. */
    public boolean begin(Batch batch) {
        return locked(() -> {
            if (!drive()) {
                return false;
            }
            useLargerBlocks();
            count(batch.rowCount());
            if (!beginFiltered(batch.root(), batch.dictionaries())) {
                wrapped = dispatcher.wrap(batch);
                if (wrapped != null) {
                    batch.close();
                    splitter.flush();
                    return true;
                }
                splitter.begin(batch.root(), batch.dictionaries(), null, 0);
            }
            splitting = !over;
            owned = splitting ? batch : null;
            return splitting;
        });
    }

    /** From the next batch on, sends only the rows that are selected. Any thread. */
    public void filterWith(RowSelector selector) {
        filters = selector;
    }

    /** Starts on the rows that the runtime filters keep, unless that is all of them. */
    private boolean beginFiltered(VectorSchemaRoot rows, DictionaryProvider dictionaries) {
        RowSelector selector = filters;
        if (selector == null || selector.passesAll(rows.getRowCount())) {
            return false;
        }
        int kept = selector.select(rows, dictionaries);
        if (kept < rows.getRowCount()) {
            splitter.begin(rows, dictionaries, selector.rows(), kept);
        }
        return kept < rows.getRowCount();
    }

    /** Between batches, after the sender's buffer has grown. */
    private void useLargerBlocks() {
        if (endpoint.size.blockBytes() > blockBytes && !keepsSplitter) {
            flushStaged(false);
            splitter.close();
            blockBytes = endpoint.size.blockBytes();
            splitter = splitters.apply(blockBytes);
            countedHashNanos = 0;
            countedGatherNanos = 0;
        }
    }

    private void count(int rows) {
        endpoint.counters.add(Counter.ROWS_WRITTEN, rows);
        endpoint.context.progress();
    }

    /** Goes on with the batch as far as there is room. Returns whether it is done with. */
    public boolean advance() {
        boolean done = locked(this::drive);
        // Blocks that stay on this node are delivered as the lock is released, which may make room at once.
        while (!done && !over && room.isDone()) {
            done = locked(this::drive);
        }
        return done;
    }

    /** Completes when {@link #advance} can get further, or the query has failed. Do not complete it. */
    public CompletableFuture<Void> ready() {
        return room;
    }

    /** Sends what is staged now, and the rest of the batch when there is room for it. */
    public void flush() {
        locked(() -> {
            flushWanted = true;
            if (!drive()) {
                flushStaged(true);
            }
            return true;
        });
    }

    /** No more batches come. What is left goes in the background. */
    public void finish() {
        finishing = true;
        advance();
    }

    /** Returns false without running the action if the writer is over. An action that throws fails the query. */
    private boolean locked(BooleanSupplier action) {
        lock.lock();
        try {
            return !over && !endpoint.isAborted() && action.getAsBoolean();
        } catch (RuntimeException | Error e) {
            dispatcher.deferred().then(() -> endpoint.context.fail(e));
            leave(false);
            throw e;
        } finally {
            unlock();
        }
    }

    private void unlock() {
        ownsRest = owned != null || wrapped != null;
        hasStaged = !over && splitter.hasStaged();
        DeferredActions deferred = dispatcher.takeDeferred();
        lock.unlock();
        deferred.run();
        if (endpoint.isAborted()) {
            discardIfIdle();
        } else if (hasStaged || (ownsRest && room.isDone())) {
            timer.arm();
        }
    }

    /** Does all that is due. Returns false if the budget stopped it. */
    private boolean drive() {
        if (!room.isDone()) {
            return false;
        }
        if (splitting || wrapped != null) {
            boolean hadStaged = splitter.hasStaged();
            boolean done = splitting ? split() : sendWrapped();
            long now = clock.nanoTime();
            flushedNanos = hadStaged ? flushedNanos : now;
            if (!done) {
                block(now);
                return false;
            }
            timer.moveTo(
                    now + (dispatcher.emittedBlocks() > flushedBlocks ? delays.streamingNanos() : delays.quietNanos()));
            if (now - flushedNanos > delays.busyNanos()) {
                flushStaged(flushWanted);
            }
        }
        if (flushWanted || finishing) {
            flushStaged(flushWanted);
            flushWanted = false;
        }
        if (finishing) {
            leave(true);
        }
        return true;
    }

    private boolean split() {
        long encodedBefore = dispatcher.encodeNanos();
        splitting = !splitter.advance();
        long encodeNanos = dispatcher.encodeNanos() - encodedBefore;
        endpoint.counters.add(Counter.HASH_NANOS, splitter.hashNanos() - countedHashNanos);
        endpoint.counters.add(
                Counter.GATHER_NANOS, Math.max(0, splitter.gatherNanos() - countedGatherNanos - encodeNanos));
        countedHashNanos = splitter.hashNanos();
        countedGatherNanos = splitter.gatherNanos();
        if (!splitting) {
            closeOwned();
        }
        return !splitting;
    }

    private boolean sendWrapped() {
        Block block = wrapped;
        if (block == null || !dispatcher.tryMakeRoom(block)) {
            return false;
        }
        wrapped = null;
        dispatcher.sendWrapped(block);
        return true;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    private void block(long sinceNanos) {
        if (dispatcher.holdsTooManySlabs()) {
            flushStaged(false);
        }
        dispatcher.uncork();
        timer.moveTo(sinceNanos + delays.blockedNanos());
        CompletableFuture<Void> awaited = endpoint.roomFor(dispatcher.refusedBytes());
        room = awaited;
        dispatcher.deferred().then(() -> awaited.thenRun(() -> onRoom(sinceNanos)));
    }

    private void onRoom(long blockedSinceNanos) {
        long now = clock.nanoTime();
        endpoint.counters.add(Counter.BLOCKED_NANOS, now - blockedSinceNanos);
        endpoint.context.meters().add(NodeMetric.TOTAL_BLOCKED_NANOS, now - blockedSinceNanos);
        JfrEvents.waited(endpoint.context.id(), endpoint.name(), now - blockedSinceNanos);
        if (finishing) {
            clock.offload(() -> inBackground(this::drive));
        } else if (ownsRest) {
            timer.moveTo(now + delays.quietNanos());
            timer.arm();
        }
    }

    private void flushStaged(boolean urgent) {
        dispatcher.setUrgent(urgent);
        splitter.flush();
        dispatcher.setUrgent(false);
        dispatcher.uncork();
        flushedNanos = clock.nanoTime();
        flushedBlocks = dispatcher.emittedBlocks();
    }

    /** If the lock is held, its holder sets the timer again as it unlocks. */
    private void timerFired() {
        if (!lock.isLocked() && (hasStaged || ownsRest)) {
            clock.offload(() -> inBackground(this::flushIfDue));
        }
    }

    private boolean flushIfDue() {
        if (!timer.isDue()) {
            return false;
        } else if ((owned != null || wrapped != null) && room.isDone()) {
            return drive();
        }
        flushStaged(false);
        return true;
    }

    private void inBackground(BooleanSupplier action) {
        try {
            locked(action);
        } catch (RuntimeException e) {
            // The query has failed with it, and the driver's next call throws that.
        }
    }

    /** After an abort. A thread that is inside the writer does this itself as it leaves. */
    void discardIfIdle() {
        if (!over && !lock.isHeldByCurrentThread() && lock.tryLock()) {
            try {
                leave(false);
            } finally {
                unlock();
            }
        }
    }

    private void leave(boolean finished) {
        if (!over) {
            over = true;
            splitting = false;
            splitter.close();
            closeOwned();
            if (wrapped != null) {
                wrapped.close();
                wrapped = null;
            }
            dispatcher.uncork();
            endpoint.writerLeft(finished, dispatcher.deferred());
        }
    }

    private void closeOwned() {
        if (owned != null) {
            owned.close();
            owned = null;
        }
    }
}
