package io.tailrace;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.data.Batch;
import io.tailrace.internal.column.Block;
import io.tailrace.internal.column.BlockReader;
import io.tailrace.internal.column.Layout;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.meter.Tally;
import io.tailrace.internal.query.Member;
import io.tailrace.internal.receive.Inbox;
import io.tailrace.internal.receive.Taken;
import io.tailrace.profile.Counter;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/**
 * Implements {@link Source}: turns blocks into batches on the driver's thread. It is over once it is exhausted or
 * closed, or its query has failed. Any thread can end it, and if a read is in progress then, the reading thread closes
 * the {@link Feed} as it returns.
 */
final class DriverSource implements Source {
    private final Member member;
    private final Inbox inbox;
    private final int driver;
    private final Layout layout;
    private final Feed feed;
    private final FilterChain filters;
    private final Tally tally;
    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    private @Nullable BlockReader reader;

    @GuardedBy("this")
    private boolean reading;

    private volatile boolean over;

    DriverSource(Member member, Inbox inbox, int driver, Layout layout, Feed feed, FilterChain filters) {
        this.member = member;
        this.inbox = inbox;
        this.driver = driver;
        this.layout = layout;
        this.feed = new SiftedFeed(feed, filters, layout, member.memory().allocator());
        this.filters = filters;
        tally = inbox.tally(driver);
        member.memory().retain();
    }

    @Override
    public @Nullable Batch poll() {
        return poll(() -> layout.newBatch(member.memory().allocator()));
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
        Taken taken = feed.next();
        if (taken == null) {
            return null;
        }
        try (Block block = taken.block()) {
            if (over) {
                // Closed meanwhile: a merge may have mistaken its discarded lanes for ended ones.
                tally.add(Counter.ROWS_DROPPED, block.rows());
                return null;
            }
            if (reader == null) {
                reader = new BlockReader(layout);
            }
            Batch batch = vectors.get();
            try {
                reader.load(block, taken.trusted(), batch);
            } catch (RuntimeException | Error e) {
                batch.close();
                throw e;
            }
            tally.add(Counter.ROWS_RECEIVED, block.rows());
            tally.add(Counter.BATCHES_RECEIVED, 1);
            tally.add(Counter.DECODE_NANOS, System.nanoTime() - filters.nanos() - start);
            return batch;
        }
    }

    private synchronized boolean beginReading() {
        if (reading) {
            throw new IllegalStateException("Only one thread at a time may read a source of " + inbox.name() + ".");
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
            if (over || reading || !feed.isExhausted()) {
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
        feed.close();
        member.memory().close();
    }

    private void leave() {
        inbox.leave(driver);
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
        synchronized (this) {
            if (!over && !reading && !feed.isExhausted()) {
                return feed.ready();
            }
        }
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public @Nullable Batch take() throws InterruptedException {
        Batch batch = poll();
        while (batch == null && !isFinished()) {
            Waits.await(ready());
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
        return new SourceReader(this, member.memory().allocator(), layout);
    }

    /** Like {@link #isFinished}, but with no side effect, so that it is safe under a lock. */
    synchronized boolean isFinishedQuietly() {
        return over || (!reading && feed.isExhausted());
    }

    /** Completes once it is over and its receiver knows. */
    CompletableFuture<Void> ended() {
        return ended;
    }
}
