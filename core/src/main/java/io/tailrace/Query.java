package io.tailrace;

import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.BufferAllocator;

/**
 * One member's part in a piece of work on a fixed list of nodes: the unit of memory, cancellation and profile. Its first
 * failure, on any member, ends it on all. Thread-safe. Futures complete on Tailrace's threads, so their callbacks must
 * not block. Each is the caller's own: to complete or cancel it affects nothing else.
 *
 * <p>Only Tailrace implements it, and later releases may add methods.
 */
public sealed interface Query extends AutoCloseable permits NodeQuery {
    /** The largest value that one member may give to {@link #allGather}. */
    int MAX_GATHER_BYTES = 4 << 20;

    /** The id that the query was opened with. */
    String id();

    /** The nodes that take part, in the same order on each. */
    List<Address> members();

    /** This node's place in {@link #members()}. */
    int rank();

    /** Allocates under the query's limit. It belongs to the query: close what you allocate, but not the allocator. */
    BufferAllocator allocator();

    /**
     * Opens a receiver that the exchange places on this node.
     *
     * @throws io.tailrace.error.ExchangeException with the amount needed, if its minimum memory cannot be reserved
     */
    Receiver openReceiver(Exchange exchange, int receiver);

    /**
     * Opens the only sink of a sender that the exchange places on this node or, with open senders, of a new one.
     *
     * @throws io.tailrace.error.ExchangeException with the amount needed, if its minimum memory cannot be reserved
     */
    Sink openSink(Exchange exchange, int sender);

    /** Opens a sender with one sink for each of several drivers. The sender ends when the last has finished. */
    List<Sink> openSinks(Exchange exchange, int sender, int drivers);

    /**
     * Says how many senders an exchange with {@linkplain Exchange.Builder#openSenders open senders} has in all, on all
     * members, which may be none. One member calls it before it finishes, whether or not they have opened yet. A source
     * finishes when that many have ended, and one sender more fails the query.
     */
    void noMoreSenders(Exchange exchange, int count);

    /**
     * Shares a small value, and yields every member's by rank. Each member calls it once for each name, before it
     * finishes. If a member leaves without doing so, the future fails, but the query goes on. The value is copied, and
     * the arrays of the result are the caller's.
     *
     * @param name up to 1,024 characters. Those that begin with {@code "tailrace."} are Tailrace's own
     * @param value up to {@link #MAX_GATHER_BYTES}
     */
    CompletableFuture<List<byte[]>> allGatherAsync(String name, byte[] value);

    /** Waits for {@link #allGatherAsync}, and fails the query if that fails. */
    List<byte[]> allGather(String name, byte[] value) throws InterruptedException;

    /** Says that work outside the exchanges is advancing, so that members who wait for it do not report a stall. */
    void reportProgress();

    /** This member's counters so far. It may be called after the query has failed or been closed. */
    Profile profile();

    /**
     * Waits for every member to call this, and returns all their counters as one profile. For final figures, each calls it
     * when its sinks and sources are done, and before it finishes the query.
     */
    Profile gatherProfile() throws InterruptedException;

    /** Adds drivers of a stage to this member's profile. A plan does this by itself. */
    void reportStage(StageProfile stage);

    /**
     * Completes normally when this member has finished or closed the query with no failure, and otherwise with the
     * query's {@link io.tailrace.error.ExchangeException}. Use it to stop work that Tailrace cannot wake.
     */
    CompletableFuture<Void> outcome();

    /** Fails the query on every member, with this cause. Does nothing if it has already ended. */
    void fail(Throwable cause);

    /**
     * Like {@link #fail(Throwable)}, with the engine's own account of the error, which every member finds in its {@link
     * io.tailrace.error.ExchangeException}.
     *
     * @param code up to 256 characters
     * @param payload up to 64 KiB, which are copied
     * @throws IllegalArgumentException if either is longer, after failing the query without them
     */
    void fail(Throwable cause, String code, byte[] payload);

    /** Cancels the query on every member. Does nothing if it has already ended. */
    void cancel(String reason);

    /**
     * Says that this member will open nothing more. The future completes when the sinks and receivers of every member
     * are done and each member has called this or has closed. It fails if the query does, or is closed here before then.
     */
    CompletableFuture<Void> finishAsync();

    /** Waits for {@link #finishAsync()}. */
    void finish() throws InterruptedException;

    /**
     * Leaves the query. If a sink or a receiver is not done, that cancels it everywhere. Otherwise the others
     * take this member to have succeeded, so after a fault of your own call {@link #fail} first. It does not wait, and a
     * second call does nothing.
     *
     * <p>Batches that were taken stay valid until they are closed, which must be before the node is. A batch from which
     * a vector was transferred must be closed before the query is.
     */
    @Override
    void close();
}
