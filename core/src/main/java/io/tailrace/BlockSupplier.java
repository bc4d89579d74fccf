package io.tailrace;

import io.tailrace.internal.receive.ReceivedBlock;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Where a source gets its blocks: one lane, or the merge of several. Its source lets one thread at a time use it. */
interface BlockSupplier extends AutoCloseable {
    /** The next raw block, which the caller owns, or null if there is none now. */
    @Nullable
    ReceivedBlock next();

    /** Whether every row has been yielded. It runs under a lock, so it takes nothing from the receiver. */
    boolean isExhausted();

    /** Completes when {@link #next} or {@link #isExhausted} may have a new result, or the receiver has closed. */
    CompletableFuture<Void> ready();

    /** Frees what it holds. The source tells the receiver that its driver has left. */
    @Override
    void close();
}
