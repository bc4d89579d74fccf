package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.internal.sql.plan.StageExchange;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.vector.ipc.ArrowReader;

/** The rows of one stage that a run of a fragment reads: as a stream, or from a table if it needs them twice. */
interface FragmentInput {
    StageExchange exchange();

    /** Completes when the fragment may start to read. */
    CompletableFuture<Void> readable();

    boolean isMaterialized();

    /** The quoted name of the table, if it is materialized. */
    String table();

    /** The stream, if it is not. The caller closes it. */
    ArrowReader open();

    /** Wakes a thread that waits for the stream. */
    void closeStream();

    /** Each reader calls this once, when it needs no more rows. */
    void release();
}
