package io.tailrace;

import io.tailrace.data.Batch;
import io.tailrace.profile.Statistics;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/**
 * Where one driver writes a sender's rows. One thread at a time, though not always the same one, may write, offer, flush
 * and finish. Any thread may call the rest. Only Tailrace implements it, and later releases may add methods.
 *
 * <p>A batch's columns match the exchange's by position, and must have their types.
 *
 * <p>Once the query has failed, writing and finishing throw its {@link io.tailrace.error.ExchangeException}. A write
 * that throws or is interrupted fails the query, because part of its batch may have been sent. Futures complete on
 * Tailrace's threads, so their callbacks must not block.
 * Each is the caller's own: to complete or cancel it affects nothing else.
 */
public sealed interface Sink extends AutoCloseable permits DriverSink {
    /** Copies the rows, waiting for room. The caller keeps the vectors, and may reuse them on return. */
    void write(VectorSchemaRoot rows) throws InterruptedException;

    /** Copies the rows, waiting for room. The caller keeps the vectors and dictionaries, and may reuse them on return. */
    void write(VectorSchemaRoot rows, DictionaryProvider dictionaries) throws InterruptedException;

    /**
     * Takes ownership of the batch, even when it throws, and waits for room. A well-filled batch that is not split
     * travels with no copy if its allocator shares a root with the node's.
     */
    void write(Batch batch) throws InterruptedException;

    /**
     * Like {@link #write(Batch)}, but never waits. A sink that has no room for all of a batch keeps the rest, and takes no
     * other until that is gone.
     *
     * @return false if the caller still owns the batch, and should try again after {@link #ready()}; in every other
     *     case, a throw included, the sink has taken it
     */
    boolean offer(Batch batch);

    /** Completes when {@link #offer} is worth trying again, which includes when the query has failed. */
    CompletableFuture<Void> ready();

    /** False once every destination has closed its source. Later writes are discarded; finish the sink as usual. */
    boolean wantsInput();

    /** Completes when {@link #wantsInput} turns false. A failure does not complete it: see {@link Query#outcome}. */
    CompletableFuture<Void> stopped();

    /**
     * Once the filter has arrived, drops rows whose keys are not in it before they are sent.
     *
     * @param columns the columns to test, in the order of the filter's keys
     * @throws IllegalArgumentException if one cannot be a hash key, or the exchange has an offset or a limit,
     *     or replicates nulls
     */
    void addFilter(RuntimeFilter filter, List<String> columns);

    /** Sends what has been written now, and wakes the drivers that get it. It does not wait. */
    void flush();

    /**
     * Adds to the statistics that travel with this sender's rows. Each delta that comes before the sink finishes reaches
     * one receiver, once, unless that receiver closes early.
     */
    void report(Statistics delta);

    /**
     * Ends this sink's rows. The future completes when every sink of the sender has finished and each receiver has
     * acknowledged the end or has stopped. If the query fails first, so does the future.
     */
    CompletableFuture<Void> finishAsync();

    /** Waits for {@link #finishAsync()}. */
    void finish() throws InterruptedException;

    /** Does nothing after a call to finish. Before one, it fails the query, so that a short result never looks whole. */
    @Override
    void close();
}
