package io.tailrace;

import io.tailrace.data.Batch;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/**
 * One driver's view of a receiver. One thread at a time, though not always the same one, may read. Any thread may add a
 * filter or close. Only Tailrace implements it, and later releases may add methods.
 *
 * <p>Once the query has failed or been cancelled, reading throws its {@link io.tailrace.error.ExchangeException}, and the
 * source never reports that it is finished. Futures complete on Tailrace's threads, so their callbacks must not block.
 * Each is the caller's own: to complete or cancel it affects nothing else.
 */
public sealed interface Source extends AutoCloseable permits DriverSource {
    /**
     * Decodes the next batch on the calling thread, or returns null if none is there now. The caller owns the batch,
     * which is never empty and is charged to the query until it is closed. Its vectors may point into memory that
     * others share, so do not change them.
     */
    @Nullable
    Batch poll();

    /** True when every sender has ended and every row for this driver has been taken, or this source is closed. */
    boolean isFinished();

    /** Completes when {@link #poll} or {@link #isFinished} is worth calling again, which includes after a failure. */
    CompletableFuture<Void> ready();

    /** Like {@link #poll}, but waits for a batch. Returns null when the source is finished. */
    @Nullable
    Batch take() throws InterruptedException;

    /**
     * The same rows as a blocking reader, which the caller must close, and that closes this source. The reader owns its
     * vectors and dictionaries, and their contents last until the next {@code loadNextBatch}. A failure is an {@code
     * IOException} with the {@code ExchangeException} as its cause.
     */
    ArrowReader asReader();

    /** Like {@link Sink#addFilter}, but for rows as they are taken, which catches those sent before the filter came. */
    void addFilter(RuntimeFilter filter, List<String> columns);

    /** Says that this driver wants no more rows. That is no error: its lane is discarded, and senders skip it. */
    @Override
    void close();
}
