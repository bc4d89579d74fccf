package io.tailrace.internal.send;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.column.Block;
import io.tailrace.internal.column.BufferPool;
import io.tailrace.internal.column.Layout;
import io.tailrace.internal.meter.Tally;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.Endpoint;
import io.tailrace.internal.transport.QueryPort;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.FrameSize;
import io.tailrace.internal.wire.Message;
import io.tailrace.profile.Counter;
import io.tailrace.profile.ExchangeProfile.SenderProfile;
import io.tailrace.profile.NodeMetric;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * One sender's state machine. Its lock guards its streams and its budget, and nothing is copied or woken under it.
 *
 * <pre>Writer -&gt; Packer -&gt; a Stream's queue --credit--&gt; Route --acknowledgement--&gt; the budget returns</pre>
 */
public final class Outbox implements Endpoint {
    final QueryPort port;
    final SinkSize size;
    final Destinations destinations;
    public final Tally tally = new Tally();

    private final int index;
    private final String name;
    private final boolean sharesBlocks;
    private final long openedNanos;
    private final SinkBudget budget;
    private final List<Writer> writers = new ArrayList<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final CompletableFuture<Void> done = new CompletableFuture<>();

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
    public Outbox(QueryPort port, Exchange exchange, Layout layout, int index, int drivers) {
        this.port = port;
        this.index = index;
        name = "sender " + index + " of exchange '" + exchange.name() + "'";
        sharesBlocks = exchange.partitioning() instanceof Partitioning.Broadcast && exchange.partitions() > 1;
        openedNanos = port.clock().nanoTime();
        destinations = new Destinations(port, exchange, index, FrameSize.of(exchange, layout));
        size = SinkSize.reserve(port.memory(), exchange, layout, index, drivers);
        budget = new SinkBudget(size.limitBytes());
        unfinishedWriters = drivers;
        writersWithMemory = drivers;
        liveStreams = destinations.streams().size();
        try {
            while (writers.size() < drivers) {
                writers.add(new Writer(this, exchange, layout));
            }
        } catch (RuntimeException | Error e) {
            size.reservation().close();
            throw e;
        }
        port.meters().add(NodeMetric.OPEN_SENDERS, 1);
    }

    /** Sends OPEN, with the exchange's fingerprint, to every receiver. */
    public synchronized void open(Digest fingerprint, Afterwards afterwards) {
        for (Stream stream : destinations.streams()) {
            stream.route.post(new Message.Open(stream.id, fingerprint), afterwards);
        }
    }

    public List<Writer> writers() {
        return writers;
    }

    synchronized boolean tryTake(long bytes) {
        return budget.tryTake(bytes);
    }

    synchronized void give(long bytes, Afterwards afterwards) {
        budget.give(bytes, afterwards);
    }

    synchronized CompletableFuture<Void> roomFor(long bytes) {
        return aborted ? CompletableFuture.completedFuture(null) : budget.roomFor(bytes);
    }

    /** The largest charge that is not oversized for any receiver. */
    synchronized int largestFrameBytes() {
        int largest = Integer.MAX_VALUE;
        for (Stream stream : destinations.streams()) {
            largest = stream.isOver() ? largest : Math.min(largest, stream.largestFrameBytes());
        }
        return largest;
    }

    /** Queues one copy of a block whose bytes have been taken from the budget. */
    synchronized void send(int partition, Parcel parcel, boolean urgent, Afterwards afterwards) {
        Stream stream = destinations.streamOf(partition);
        boolean changesOwner = stream.route.isLocal() && !sharesBlocks;
        int charge = changesOwner ? Math.toIntExact(parcel.heldBytes) : BufferPool.capacityFor(parcel.bytes);
        Stream.Queued queued = new Stream.Queued(parcel, destinations.laneOf(partition), charge, urgent);
        tally.add(Counter.ROWS_SENT, parcel.rows);
        if (aborted || !destinations.wants(partition)) {
            drop(List.of(queued), afterwards);
        } else {
            stream.add(queued);
            dispatch(stream, afterwards);
        }
    }

    @GuardedBy("this")
    private void dispatch(Stream stream, Afterwards afterwards) {
        for (Stream.Queued queued = stream.next(afterwards); queued != null; queued = stream.next(afterwards)) {
            Parcel parcel = queued.parcel();
            Block block = parcel.deal();
            Message.Label label = new Message.Label(
                    stream.id,
                    queued.lane(),
                    queued.charge(),
                    stream.isOversized(queued),
                    queued.urgent(),
                    takeStatistics());
            count(parcel, stream.route.isLocal());
            budget.frameLeft();
            stream.route.postInOrder(new Message.Data(label, block), () -> settled(parcel), afterwards);
        }
        if (unfinishedWriters == 0 && stream.canEnd()) {
            stream.end(takeStatistics(), afterwards);
        }
    }

    private void count(Parcel parcel, boolean local) {
        tally.add(Counter.BATCHES_SENT, 1);
        tally.add(Counter.RAW_BYTES, parcel.rawBytes);
        if (local) {
            tally.add(Counter.PASS_THROUGH_BYTES, parcel.bytes);
            port.meters().add(NodeMetric.TOTAL_PASS_THROUGH_BYTES, parcel.bytes);
        } else {
            tally.add(Counter.FRAMES_SENT, 1);
            tally.add(Counter.NETWORK_BYTES, parcel.bytes);
        }
    }

    private void settled(Parcel parcel) {
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            budget.frameSettled();
            budget.give(parcel.settle(), afterwards);
            if (closed) {
                afterwards.then(port.memory()::sweep);
            }
        }
        afterwards.run();
    }

    @GuardedBy("this")
    private void drop(List<Stream.Queued> frames, Afterwards afterwards) {
        for (Stream.Queued queued : frames) {
            tally.add(Counter.ROWS_DROPPED, queued.parcel().rows);
            queued.parcel().deal().close();
            budget.give(queued.parcel().settle(), afterwards);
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
    synchronized void writerLeft(boolean finished, Afterwards afterwards) {
        writersWithMemory--;
        if (finished && --unfinishedWriters == 0) {
            destinations.streams().forEach(stream -> dispatch(stream, afterwards));
        }
        closeIfOver(afterwards);
    }

    @Override
    public synchronized void receive(Address from, Message.OfStream message, Afterwards afterwards) {
        int receiver = message.stream().receiver();
        List<Stream> streams = destinations.streams();
        require(receiver < streams.size() && streams.get(receiver).address.equals(from), from, "spoke for another");
        Stream stream = streams.get(receiver);
        if (stream.isOver()) {
            return;
        }
        if (message instanceof Message.Credit credit) {
            stream.credit(credit);
        } else if (message instanceof Message.StopLane stop) {
            require(stop.lane() < destinations.lanesPerReceiver(), from, "stopped a lane that does not exist");
            destinations.stop(receiver, stop.lane(), stop.lane() + 1);
            drop(stream.removeLane(stop.lane()), afterwards);
        } else if (message instanceof Message.Stop stop) {
            require(stop.rows() <= stream.rows(), from, "took more rows than were sent");
            tally.add(Counter.ROWS_DROPPED, stream.rows() - stop.rows());
            destinations.stop(receiver, 0, destinations.lanesPerReceiver());
            drop(stream.stop(), afterwards);
            liveStreams--;
        }
        dispatch(stream, afterwards);
        if (!destinations.wantsAny()) {
            afterwards.wake(stopped);
        }
        closeIfOver(afterwards);
    }

    private void require(boolean condition, Address from, String offence) {
        if (!condition) {
            throw new ExchangeException(
                    Kind.CORRUPT, "Member " + from + " broke the protocol at " + name + ": it " + offence + ".");
        }
    }

    @GuardedBy("this")
    private void closeIfOver(Afterwards afterwards) {
        if (!closed && writersWithMemory == 0 && liveStreams == 0) {
            closed = true;
            size.reservation().close();
            port.meters().add(NodeMetric.OPEN_SENDERS, -1);
            if (unfinishedWriters == 0 && !aborted) {
                afterwards.wake(done);
            }
        }
    }

    @Override
    public synchronized void abort(ExchangeException failure, Afterwards afterwards) {
        aborted = true;
        for (Stream stream : destinations.streams()) {
            drop(stream.stop(), afterwards);
        }
        liveStreams = 0;
        budget.wakeAll(afterwards);
        writers.forEach(writer -> afterwards.then(writer::discardIfIdle));
        closeIfOver(afterwards);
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
        for (Stream stream : destinations.streams()) {
            if (!stream.isOver() && stream.address.equals(member)) {
                throw new ExchangeException(
                        Kind.PEER_LOST,
                        "Member " + member + " left the query without running receiver " + stream.id.receiver()
                                + ", which " + name + " has rows for.");
            }
        }
    }

    /** A receiver that has not opened, although this sender opened at least so long ago. */
    public synchronized Optional<String> missingReceiver(long patienceNanos) {
        if (port.clock().nanoTime() - openedNanos < patienceNanos) {
            return Optional.empty();
        }
        return destinations.streams().stream()
                .filter(stream -> !stream.isCredited() && !stream.isOver())
                .findFirst()
                .map(Stream::describe);
    }

    @Override
    public synchronized Optional<Wait> waiting() {
        boolean finishing = unfinishedWriters == 0;
        if (closed || !(budget.isAwaited() || unfinishedWriters < writers.size())) {
            return Optional.empty();
        } else if (!budget.isAwaited() && !finishing) {
            return Optional.of(new Wait(name + " waits for " + unfinishedWriters + " of its sinks to finish", false));
        }
        List<String> awaited = destinations.streams().stream()
                .filter(stream -> !stream.isOver() && (stream.isHeldUp() || finishing))
                .limit(3)
                .map(Stream::describe)
                .toList();
        String whom = awaited.isEmpty() ? "acknowledgements" : String.join(" and ", awaited);
        return Optional.of(new Wait(name + " waits on " + whom, false));
    }

    public synchronized SenderProfile profile() {
        return new SenderProfile(
                index,
                tally.snapshot(),
                destinations.streams().stream().map(Stream::rows).toList());
    }

    /** Completes when every writer has finished and every receiver has answered. It never does after an abort. */
    public CompletableFuture<Void> done() {
        return done;
    }

    public String name() {
        return name;
    }
}
