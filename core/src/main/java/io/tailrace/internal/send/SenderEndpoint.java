package io.tailrace.internal.send;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.Endpoint;
import io.tailrace.internal.endpoint.Endpoint.Wait;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.meter.LiveCounters;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.profile.Counter;
import io.tailrace.profile.ExchangeProfile.SenderProfile;
import io.tailrace.profile.NodeMetric;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * One sender's state machine. Its lock guards its streams and its budget, and nothing is copied or woken under it.
 *
 * <pre>SinkWriter -&gt; BlockDispatcher -&gt; a SendStream's queue --credit--&gt; Route --acknowledgement--&gt; the budget returns</pre>
 */
public final class SenderEndpoint implements Endpoint {
    final QueryContext context;
    volatile SenderMemory size;
    final Destinations destinations;
    public final LiveCounters counters = new LiveCounters();

    private final Exchange exchange;
    private final BlockLayout layout;
    private final int index;
    private final String name;
    private final boolean sharesBlocks;
    private final long openedNanos;
    private final SenderBudget budget;
    private final List<SinkWriter> writers = new ArrayList<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final CompletableFuture<Void> done = new CompletableFuture<>();

    /** Where blocks follow credit: those that wait for any receiver to have room. */
    @GuardedBy("this")
    private final ArrayDeque<SendStream.Pending> unassigned = new ArrayDeque<>(0);

    @GuardedBy("this")
    private Statistics statistics = Statistics.NONE;

    @GuardedBy("this")
    private int unfinishedWriters;

    @GuardedBy("this")
    private int writersWithMemory;

    @GuardedBy("this")
    private int liveStreams;

    @GuardedBy("this")
    private boolean closed;

    private volatile boolean aborted;

    /** Reserves the sender's memory. No message is sent until {@link #open}. */
    public SenderEndpoint(QueryContext context, Exchange exchange, BlockLayout layout, int index, int drivers) {
        this.context = context;
        this.exchange = exchange;
        this.layout = layout;
        this.index = index;
        name = "sender " + index + " of exchange '" + exchange.name() + "'";
        sharesBlocks = exchange.partitioning() instanceof Partitioning.Broadcast && exchange.partitions() > 1;
        openedNanos = context.clock().nanoTime();
        destinations = new Destinations(context, exchange, index, ExchangeKernels.frameBytes(exchange, layout));
        size = SenderMemory.reserve(context.memory(), exchange, layout, index, drivers);
        budget = new SenderBudget(size.limitBytes());
        unfinishedWriters = drivers;
        writersWithMemory = drivers;
        liveStreams = destinations.streams.size();
        try {
            while (writers.size() < drivers) {
                writers.add(new SinkWriter(this, exchange, layout));
            }
        } catch (RuntimeException | Error e) {
            size.reservation().close();
            throw e;
        }
        context.meters().add(NodeMetric.OPEN_SENDERS, 1);
    }

    /** Sends OPEN, with the exchange's fingerprint, to every receiver. */
    public synchronized void open(Digest fingerprint, DeferredActions deferred) {
        for (SendStream stream : destinations.streams) {
            stream.route.post(new Message.Open(stream.id, fingerprint), deferred);
        }
    }

    public List<SinkWriter> writers() {
        return writers;
    }

    synchronized boolean tryTake(long bytes) {
        return budget.tryTake(bytes);
    }

    synchronized void give(long bytes, DeferredActions deferred) {
        budget.give(bytes, deferred);
    }

    synchronized CompletableFuture<Void> roomFor(long bytes) {
        return aborted ? CompletableFuture.completedFuture(null) : budget.roomFor(bytes);
    }

    /** The largest charge that is not oversized for any receiver. */
    synchronized int largestFrameBytes() {
        int largest = Integer.MAX_VALUE;
        for (SendStream stream : destinations.streams) {
            largest = stream.isOver() ? largest : Math.min(largest, stream.largestFrameBytes());
        }
        return largest;
    }

    /** Queues one copy of a block whose bytes have been taken from the budget. */
    synchronized void send(int partition, SharedBlock shared, boolean urgent, DeferredActions deferred) {
        SendStream stream = destinations.streamOf(partition);
        SendStream.Pending queued = frameFor(partition, shared, urgent);
        counters.add(Counter.ROWS_SENT, shared.rows);
        if (aborted || !destinations.wants(partition)) {
            drop(List.of(queued), deferred);
        } else {
            stream.add(queued);
            dispatch(stream, deferred);
        }
    }

    private SendStream.Pending frameFor(int partition, SharedBlock shared, boolean urgent) {
        boolean changesOwner = destinations.streamOf(partition).route.isLocal() && !sharesBlocks;
        int charge = changesOwner ? Math.toIntExact(shared.heldBytes) : BufferPool.capacityFor(shared.bytes);
        return new SendStream.Pending(shared, destinations.laneOf(partition), charge, urgent);
    }

    /** Like {@link #send}, to the next partition that has room. */
    synchronized void sendToAny(SharedBlock shared, boolean urgent, DeferredActions deferred) {
        counters.add(Counter.ROWS_SENT, shared.rows);
        unassigned.add(new SendStream.Pending(shared, 0, 0, urgent));
        assign(deferred);
    }

    /** Gives waiting blocks to the streams that have credit, and asks all for credit for the first that is left. */
    @GuardedBy("this")
    private void assign(DeferredActions deferred) {
        if (aborted || !destinations.wantsAny()) {
            drop(List.copyOf(unassigned), deferred);
            unassigned.clear();
        }
        while (!unassigned.isEmpty() && assignFirst(deferred)) {
            context.progress();
        }
        SendStream.Pending first = unassigned.peek();
        destinations.streams.forEach(stream -> stream.releaseUnused(deferred));
        for (int partition = 0; first != null && partition < destinations.partitions; partition++) {
            if (destinations.wants(partition)) {
                destinations.streamOf(partition).askFor(frameFor(partition, first.shared(), false), deferred);
            }
        }
        if (first == null && unfinishedWriters == 0) {
            destinations.streams.forEach(stream -> dispatch(stream, deferred));
        }
    }

    @GuardedBy("this")
    private boolean assignFirst(DeferredActions deferred) {
        SendStream.Pending first = unassigned.element();
        for (int tried = destinations.wantedPartitions(); tried > 0; tried--) {
            int partition = destinations.nextInTurn();
            SendStream stream = destinations.streamOf(partition);
            SendStream.Pending frame = frameFor(partition, first.shared(), first.urgent());
            if (stream.hasRoomFor(frame)) {
                unassigned.remove();
                stream.add(frame);
                dispatch(stream, deferred);
                return true;
            }
        }
        return false;
    }

    @GuardedBy("this")
    private void dispatch(SendStream stream, DeferredActions deferred) {
        for (SendStream.Pending queued = stream.next(deferred); queued != null; queued = stream.next(deferred)) {
            SharedBlock shared = queued.shared();
            Block block = shared.nextCopy();
            Message.Label label = new Message.Label(
                    stream.id,
                    queued.lane(),
                    queued.charge(),
                    stream.isOversized(queued),
                    queued.urgent(),
                    takeStatistics());
            count(shared, stream.route.isLocal());
            budget.frameLeft();
            stream.route.postInOrder(new Message.Data(label, block), () -> settled(shared), deferred);
        }
        if (unfinishedWriters == 0 && unassigned.isEmpty() && stream.canEnd()) {
            stream.end(takeStatistics(), deferred);
        }
    }

    private void count(SharedBlock shared, boolean local) {
        counters.add(Counter.BATCHES_SENT, 1);
        counters.add(Counter.RAW_BYTES, shared.rawBytes);
        if (local) {
            counters.add(Counter.PASS_THROUGH_BYTES, shared.bytes);
            context.meters().add(NodeMetric.TOTAL_PASS_THROUGH_BYTES, shared.bytes);
        } else {
            counters.add(Counter.FRAMES_SENT, 1);
            counters.add(Counter.NETWORK_BYTES, shared.bytes);
        }
    }

    private void settled(SharedBlock shared) {
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            budget.frameSettled();
            budget.give(shared.settle(), deferred);
            if (closed) {
                deferred.then(context.memory()::sweep);
            }
        }
        deferred.run();
    }

    @GuardedBy("this")
    private void drop(List<SendStream.Pending> frames, DeferredActions deferred) {
        for (SendStream.Pending queued : frames) {
            counters.add(Counter.ROWS_DROPPED, queued.shared().rows);
            queued.shared().nextCopy().close();
            budget.give(queued.shared().settle(), deferred);
        }
    }

    public synchronized void report(Statistics delta) {
        statistics = statistics.plus(delta);
    }

    @GuardedBy("this")
    private Statistics takeStatistics() {
        Statistics taken = statistics;
        statistics = Statistics.NONE;
        return taken;
    }

    /** A writer holds no more memory. Unless it {@code finished}, its rows are incomplete and no stream may end. */
    synchronized void writerLeft(boolean finished, DeferredActions deferred) {
        writersWithMemory--;
        if (finished && --unfinishedWriters == 0) {
            destinations.streams.forEach(stream -> dispatch(stream, deferred));
        }
        closeIfOver(deferred);
    }

    @Override
    public synchronized void receive(Address from, Message.OfStream message, DeferredActions deferred) {
        int receiver = message.stream().receiver();
        List<SendStream> streams = destinations.streams;
        require(receiver < streams.size() && streams.get(receiver).address.equals(from), from, "spoke for another");
        SendStream stream = streams.get(receiver);
        if (stream.isOver()) {
            return;
        }
        if (message instanceof Message.Credit credit) {
            stream.credit(credit);
        } else if (message instanceof Message.StopLane stop) {
            require(stop.lane() < destinations.lanesPerReceiver, from, "stopped a lane that does not exist");
            destinations.stop(receiver, stop.lane(), stop.lane() + 1);
            drop(stream.removeLane(stop.lane()), deferred);
        } else if (message instanceof Message.Stop stop) {
            require(stop.rows() <= stream.rows(), from, "took more rows than were sent");
            counters.add(Counter.ROWS_DROPPED, stream.rows() - stop.rows());
            destinations.stop(receiver, 0, destinations.lanesPerReceiver);
            drop(stream.stop(), deferred);
            liveStreams--;
        }
        dispatch(stream, deferred);
        if (exchange.partitioning() instanceof Partitioning.FollowCredit) {
            assign(deferred);
        }
        if (!destinations.wantsAny()) {
            deferred.wake(stopped);
        }
        closeIfOver(deferred);
    }

    /** A member has left, and those of its receivers had closed early, perhaps before they heard of this sender. */
    public synchronized void receiversClosed(Address member, List<StreamId> receivers, DeferredActions deferred) {
        long key = destinations.streams.get(0).id.exchange();
        for (StreamId receiver : receivers) {
            if (receiver.exchange() == key) {
                receive(member, new Message.Stop(new StreamId(key, index, receiver.receiver()), 0), deferred);
            }
        }
    }

    @Override
    public synchronized void grow(DeferredActions deferred) {
        if (size.reservation().grow()) {
            size = SenderMemory.divide(size.reservation(), exchange, layout, size.writers());
            budget.raiseLimit(size.limitBytes(), deferred);
        }
    }

    private void require(boolean condition, Address from, String violation) {
        if (!condition) {
            throw new ExchangeException(
                    Kind.CORRUPT, "Member " + from + " broke the protocol at " + name + ": it " + violation + ".");
        }
    }

    @GuardedBy("this")
    private void closeIfOver(DeferredActions deferred) {
        if (!closed && writersWithMemory == 0 && liveStreams == 0) {
            closed = true;
            size.reservation().close();
            context.meters().add(NodeMetric.OPEN_SENDERS, -1);
            if (unfinishedWriters == 0 && !aborted) {
                writers.clear(); // A query remembers its senders, and may have very many.
                deferred.wake(done);
            }
        }
    }

    @Override
    public synchronized void abort(ExchangeException failure, DeferredActions deferred) {
        aborted = true;
        for (SendStream stream : destinations.streams) {
            drop(stream.stop(), deferred);
        }
        liveStreams = 0;
        drop(List.copyOf(unassigned), deferred);
        unassigned.clear();
        budget.wakeAll(deferred);
        writers.forEach(writer -> deferred.then(writer::discardIfIdle));
        closeIfOver(deferred);
    }

    boolean isAborted() {
        return aborted;
    }

    public boolean wantsInput() {
        return destinations.wantsAny();
    }

    /** Completes when {@link #wantsInput} turns false. */
    public CompletableFuture<Void> stopped() {
        return stopped;
    }

    @Override
    public synchronized void memberLeft(Address member) {
        for (SendStream stream : destinations.streams) {
            if (!stream.isOver() && stream.address.equals(member)) {
                throw new ExchangeException(
                        Kind.PEER_LOST,
                        "Member " + member + " left the query without running receiver " + stream.id.receiver()
                                + ", which " + name + " has rows for"
                                + (exchange.hasOpenSenders()
                                        ? ", or that receiver had ended with all the senders that were counted."
                                        : "."));
            }
        }
    }

    /** A receiver that has not opened, although this sender opened at least so long ago. */
    public synchronized Optional<String> missingReceiver(long timeoutNanos) {
        if (context.clock().nanoTime() - openedNanos < timeoutNanos) {
            return Optional.empty();
        }
        return destinations.streams.stream()
                .filter(stream -> !stream.isCredited() && !stream.isOver())
                .findFirst()
                .map(SendStream::describe);
    }

    @Override
    public synchronized Optional<Wait> waiting() {
        boolean finishing = unfinishedWriters == 0;
        if (closed || !(budget.isAwaited() || unfinishedWriters < writers.size())) {
            return Optional.empty();
        } else if (!budget.isAwaited() && !finishing) {
            return Optional.of(new Wait(name + " waits for " + unfinishedWriters + " of its sinks to finish", false));
        }
        boolean onAll = finishing || !unassigned.isEmpty();
        List<String> awaited = destinations.streams.stream()
                .filter(stream -> !stream.isOver() && (stream.hasQueued() || onAll))
                .limit(3)
                .map(SendStream::describe)
                .toList();
        String whom = awaited.isEmpty() ? "acknowledgements" : String.join(" and ", awaited);
        return Optional.of(new Wait(name + " waits on " + whom, false));
    }

    public synchronized SenderProfile profile() {
        return new SenderProfile(
                index,
                counters.snapshot(),
                destinations.streams.stream().map(SendStream::rows).toList());
    }

    /** Completes when every writer has finished and every receiver has answered. It never does after an abort. */
    public CompletableFuture<Void> done() {
        return done;
    }

    public String name() {
        return name;
    }
}
