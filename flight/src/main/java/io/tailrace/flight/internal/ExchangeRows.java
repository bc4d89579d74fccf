package io.tailrace.flight.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.Status;
import io.tailrace.Node;
import io.tailrace.Receiver;
import io.tailrace.Source;
import io.tailrace.data.Batch;
import io.tailrace.spec.Partitioning;
import java.util.BitSet;
import java.util.function.Consumer;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Where one exchange's rows are. A running exchange reserves about a megabyte however few rows it has, so a small one
 * that nobody is using is parked: its rows are copied out, and its query is closed.
 *
 * <pre>
 *            a sender joins, or a reader while senders are still to come
 *   parked  ------------------------------------------------------------->  running
 *           <-------------------------------------------------------------
 *            the last open sender finishes, and no reader has come
 * </pre>
 *
 * A partition is its parked rows and then those of the running query. Once a reader has come nothing more is parked, so
 * that query is the last. Thread-safe. Nothing that is done under the lock waits for a client.
 */
final class ExchangeRows {
    /** More than this costs no less parked than running. */
    private static final long MAX_PARKED_BYTES = 1 << 20;

    private final ExchangeRequest request;
    private final Node node;
    private final Consumer<Status> onFailure;
    final ParkedRows parked;

    @GuardedBy("this")
    private @Nullable RunningExchange running;

    /** The senders that finished in the running query, and those that did in earlier ones. */
    @GuardedBy("this")
    private final BitSet finished = new BitSet();

    @GuardedBy("this")
    private final BitSet finishedEarlier = new BitSet();

    @GuardedBy("this")
    private int openSenders;

    /** What finished senders have put into the running query, less what has been parked. */
    @GuardedBy("this")
    private long runningRows;

    @GuardedBy("this")
    private long putBytes;

    @GuardedBy("this")
    private boolean hasReaders;

    @GuardedBy("this")
    private boolean ended;

    ExchangeRows(ExchangeRequest request, Node node, ParkedRows parked, Consumer<Status> onFailure) {
        this.request = request;
        this.node = node;
        this.parked = parked;
        this.onFailure = onFailure;
    }

    /** The result runs until the sender has called {@link #senderFinished}, or the exchange fails. */
    synchronized RunningExchange join(Schema schema) {
        RunningExchange joined = run(schema);
        openSenders++;
        return joined;
    }

    /** Call once the sender's sink has finished. */
    synchronized void senderFinished(int sender, long rows, long bytes) throws InterruptedException {
        openSenders--;
        finished.set(sender);
        runningRows += rows * (request.partitioning() instanceof Partitioning.Broadcast ? request.partitions() : 1);
        putBytes += bytes;
        boolean mergeWaits = !request.merge().isEmpty() && finished.cardinality() < request.senders();
        RunningExchange idle = running;
        if (idle == null || openSenders > 0 || hasReaders || mergeWaits || putBytes > MAX_PARKED_BYTES) {
            return;
        }
        if (parked.admit(idle.schema(), bytes) && park(idle)) {
            running = null;
            finishedEarlier.or(finished);
            finished.clear();
            idle.receivers().forEach(Receiver::close);
            idle.query().close();
        }
    }

    /** Returns whether no row is left in the query. A merge, whose senders have all finished, may drop rows. */
    @GuardedBy("this")
    private boolean park(RunningExchange idle) throws InterruptedException {
        boolean merges = !request.merge().isEmpty();
        for (int partition = 0; partition < request.partitions() && runningRows > 0; partition++) {
            Source source = idle.source(partition);
            ParkedRows.Writer writer = parked.new Writer(idle.schema(), partition);
            while (true) {
                if (!parked.admit(idle.schema(), 0)) {
                    return false;
                }
                try (Batch batch = merges ? source.take() : source.poll()) {
                    if (batch == null) {
                        break;
                    }
                    writer.write(batch);
                    runningRows -= batch.rowCount();
                }
            }
        }
        return merges || runningRows == 0;
    }

    /** Returns the rows that follow the parked ones, or null if there will be none. */
    synchronized @Nullable Source read(Schema schema, int partition) throws InterruptedException {
        if (finishedEarlier.cardinality() == request.senders()) {
            return null;
        }
        RunningExchange last = run(schema);
        if (!hasReaders) {
            hasReaders = true;
            // The sources end when this query has seen every sender end.
            for (int sender : finishedEarlier.stream().toArray()) {
                last.openSink(sender).finish();
            }
        }
        return last.source(partition);
    }

    @GuardedBy("this")
    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    private RunningExchange run(Schema schema) {
        if (ended) {
            throw new IllegalStateException("Exchange '" + request.name() + "' has ended.");
        }
        if (running != null) {
            return running;
        }
        RunningExchange opened = RunningExchange.open(request, schema, node);
        running = opened;
        opened.query().outcome().whenComplete((done, thrown) -> {
            if (thrown != null) {
                onFailure.accept(GrpcStatuses.of(thrown));
            }
            opened.query().close();
        });
        return opened;
    }

    /** Frees everything. After a failure that also stops the calls that are in a sink or a source. */
    @SuppressWarnings("FutureReturnValueIgnored") // The query's outcome is watched.
    void end(boolean succeeded) {
        RunningExchange last;
        synchronized (this) {
            ended = true;
            last = running;
            running = null;
        }
        parked.close();
        if (last != null && succeeded) {
            last.query().finishAsync();
        } else if (last != null) {
            last.query().close();
        }
    }
}
