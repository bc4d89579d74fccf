package io.tailrace.internal.receive;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.Endpoint;
import io.tailrace.internal.endpoint.Endpoint.Wait;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.error.Rethrow;
import io.tailrace.internal.memory.Reservation;
import io.tailrace.internal.meter.LiveCounters;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.profile.Counter;
import io.tailrace.profile.ExchangeProfile.ReceiverProfile;
import io.tailrace.profile.NodeMetric;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * One receiver's state machine. Its lock guards all its parts, and nothing is decoded or woken under it.
 *
 * <pre>senders --(FrameValidator: check, charge)--&gt; ReceiverLanes --(take: charge moves to the query, credit returns)--&gt; drivers</pre>
 */
public final class ReceiverEndpoint implements Endpoint {
    public final BlockLayout layout;

    private final QueryContext context;
    private final String name;
    private final Exchange exchange;
    private final Reservation reservation;
    private final LiveCounters counters = new LiveCounters();
    private final List<LiveCounters> drivers;
    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private final CompletableFuture<Void> sendersKnown = new CompletableFuture<>();
    private final SenderStates senders;
    private final CreditLedger ledger;
    private final BufferAccounting buffer;
    private final WaitingDrivers waiters;
    private final ReceiverLanes lanes;
    private final FrameValidator validator;
    private final @Nullable LaneSpiller spiller;

    @GuardedBy("this")
    private Statistics statistics = Statistics.NONE;

    @GuardedBy("this")
    private boolean wakeTimerSet;

    @GuardedBy("this")
    private int driversLeft;

    /** Set when it is done or aborted. From then on it holds no memory and ignores every message. */
    @GuardedBy("this")
    private boolean closed;

    private volatile @Nullable ExchangeException failure;

    public ReceiverEndpoint(
            QueryContext context, Exchange exchange, BlockLayout layout, int index, @Nullable SpillFolder spill) {
        this.context = context;
        this.layout = layout;
        this.exchange = exchange;
        int frameBytes = ExchangeKernels.frameBytes(exchange, layout);
        name = "receiver " + index + " of exchange '" + exchange.name() + "'";
        drivers = Stream.generate(LiveCounters::new)
                .limit(exchange.driversPerReceiver())
                .toList();
        driversLeft = drivers.size();
        senders = new SenderStates(context, exchange, index, name);
        reservation = ReceiverMemory.reserve(context.memory(), exchange, index, frameBytes);
        ledger = new CreditLedger(
                exchange.senders().size(), reservation.bytes(), frameBytes, exchange.isMerging(), this::grant);
        buffer = new BufferAccounting(context, ledger, counters);
        waiters = new WaitingDrivers(context, name, drivers, exchange.batchRows());
        lanes = new ReceiverLanes(exchange, context, senders, buffer, waiters);
        validator = new FrameValidator(exchange, reservation, senders, ledger, lanes);
        spiller = spill == null ? null : new LaneSpiller(this, context, name, spill, lanes, buffer, this::laneSpilled);
        counters.add(Counter.BUFFER_LIMIT_BYTES, reservation.bytes());
        context.meters().add(NodeMetric.OPEN_RECEIVERS, 1);
    }

    private void grant(int sender, long position, long permits, DeferredActions deferred) {
        if (failure == null) {
            senders.post(
                    new Message.Credit(senders.stream(sender), position, permits, ledger.largestFrameBytes), deferred);
        }
    }

    /** A buffer for a payload, or null if it is no longer wanted. */
    public synchronized @Nullable ArrowBuf allocate(Address from, DataHeader header) {
        return !closed && senders.isLive(from, header.label().stream().sender())
                ? validator.allocate(from, header)
                : null;
    }

    @Override
    public synchronized void receive(Address from, Message.OfStream message, DeferredActions deferred) {
        int sender = message.stream().sender();
        boolean queued = false;
        try {
            if (message instanceof Message.Open && exchange.hasOpenSenders() && failure == null) {
                addSender(from, sender, deferred);
            }
            if (closed || !senders.isLive(from, sender)) {
                return;
            }
            if (message instanceof Message.Data data) {
                Lane.Queued admitted =
                        validator.admit(from, data, context.route(from).isLocal());
                queued = true;
                arrive(admitted, data.label(), deferred);
            } else if (message instanceof Message.Demand demand) {
                demand(from, demand, deferred);
            } else if (message instanceof Message.Release release) {
                senders.require(
                        senders.isOpen(sender) && buffer.release(sender, release.bytes(), deferred),
                        from,
                        "gave up credit that it lacks");
            } else if (message instanceof Message.End end) {
                senders.require(senders.isOpen(sender), from, "ended a stream that it never opened");
                senders.require(end.frames() == senders.frames(sender), from, "ended with frames missing");
                statistics = statistics.plus(end.statistics());
                senders.stop(sender, deferred);
                ledger.end(sender);
                buffer.serve(true, deferred);
                lanes.senderEnded(sender, deferred);
                finishIfSettled(deferred);
            } else if (senders.open(sender)) {
                lanes.all().stream()
                        .filter(lane -> lane.readers == 0)
                        .forEach(lane ->
                                senders.post(new Message.StopLane(senders.stream(sender), lane.index), deferred));
                ledger.open(sender, deferred);
            }
        } finally {
            if (!queued) {
                message.discard();
            }
        }
    }

    @GuardedBy("this")
    private void addSender(Address from, int sender, DeferredActions deferred) {
        senders.add(from, sender, deferred);
        if (!senders.isOver(sender)) {
            lanes.addSender(sender);
        }
        if (senders.areAllKnown()) {
            deferred.wake(sendersKnown);
        }
        context.progress();
    }

    /** An exchange with open senders has this many. Throws if more have opened. */
    public synchronized void countSenders(int count, DeferredActions deferred) {
        senders.setCount(count);
        if (!closed) {
            lanes.mayHaveEnded(lanes.all(), deferred);
            finishIfSettled(deferred);
        }
        if (senders.areAllKnown()) {
            deferred.wake(sendersKnown);
        }
    }

    /** A merge's lanes in the order of their senders, or null until every sender is known. */
    public synchronized @Nullable List<Integer> mergedLanes() {
        return driversLeft == 0 || failure != null || !senders.areAllKnown()
                ? null
                : senders.indexes().stream()
                        .map(sender -> lanes.target(sender, 0).index)
                        .toList();
    }

    /** Completes when {@link #mergedLanes} are known, or never will be. Do not complete it. */
    public CompletableFuture<Void> sendersKnown() {
        return sendersKnown;
    }

    /** The stream from sender 0, if open senders that this receiver has not heard of must be told that it has closed. */
    public synchronized Optional<StreamId> closedEarly() {
        return senders.turnsSendersAway() ? Optional.of(senders.stream(0)) : Optional.empty();
    }

    @Override
    public synchronized void grow(DeferredActions deferred) {
        if (reservation.grow()) {
            ledger.raiseCapacity(reservation.bytes());
            counters.raiseTo(Counter.BUFFER_LIMIT_BYTES, reservation.bytes());
            buffer.serve(true, deferred);
        }
    }

    @GuardedBy("this")
    private void arrive(Lane.Queued queued, Message.Label label, DeferredActions deferred) {
        Lane lane = lanes.target(queued.sender(), label.lane());
        senders.arrived(queued.sender(), queued.block().rows());
        statistics = statistics.plus(label.statistics());
        lanes.add(lane, queued, label.urgent(), deferred);
        context.progress();
        // A timer wakes the drivers that still wait: no more rows may come, or the woken driver may not poll.
        if (!wakeTimerSet && waiters.isAwaited(lane)) {
            wakeTimerSet = true;
            context.clock().schedule(this::wakeReadable, WaitingDrivers.WAKE_DELAY_NANOS);
        }
        if (spiller != null) {
            spiller.consider(lane);
        }
    }

    @GuardedBy("this")
    private void demand(Address from, Message.Demand demand, DeferredActions deferred) {
        validator.checkDemand(from, demand);
        boolean valid = buffer.demand(demand.stream().sender(), demand.position(), demand.oversizedBytes(), deferred);
        senders.require(valid, from, "asked for more credit than a frame can use");
        if (buffer.isFull()) {
            waiters.wakeReadable(deferred);
            if (spiller != null) {
                spiller.consider();
            }
        }
    }

    private void wakeReadable() {
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            wakeTimerSet = false;
            waiters.wakeReadable(deferred);
        }
        deferred.run();
    }

    private synchronized void laneSpilled(Lane lane, DeferredActions deferred) {
        buffer.serve(true, deferred);
        waiters.wakeAll(lane, deferred);
        finishIfSettled(deferred);
    }

    /** The lane's next block, if it has one now. This may read from disk. */
    public @Nullable ReceivedBlock take(int laneIndex) {
        Lane lane;
        boolean onDisk;
        DeferredActions deferred = new DeferredActions();
        ReceivedBlock taken = null;
        synchronized (this) {
            Rethrow.ifPresent(failure);
            lane = lanes.get(laneIndex);
            onDisk = lane.spilledBlocks > 0;
            if (lane.hasNext()) {
                lane.unreadSinceNanos = context.clock().nanoTime();
                context.progress();
                taken = onDisk ? null : takeFromMemory(lane, deferred);
            } else if (mustAskFor(lane)) {
                ledger.need(lane.sender);
                buffer.serve(true, deferred);
            }
        }
        deferred.run();
        return onDisk ? takeFromDisk(lane) : taken;
    }

    /** Whether a merge of open senders has yet to say that it needs this lane, which it does by trying to take from it. */
    @GuardedBy("this")
    private boolean mustAskFor(Lane lane) {
        return exchange.hasOpenSenders() && exchange.isMerging() && !ledger.isNeeded(lane.sender);
    }

    @GuardedBy("this")
    private ReceivedBlock takeFromMemory(Lane lane, DeferredActions deferred) {
        reservation.checkRoomToRelease(lane.queue.element().block());
        Lane.Queued queued = lane.removeFirst();
        Block block = queued.block().moveTo(context.memory().allocator());
        buffer.leave(queued, deferred);
        buffer.serve(lane.queue.isEmpty(), deferred);
        lanes.settleIfOver(lane, deferred);
        finishIfSettled(deferred);
        return new ReceivedBlock(block, queued.trusted());
    }

    /** The lane keeps counting the block until it has been read, so a failed read never looks like the end. */
    private @Nullable ReceivedBlock takeFromDisk(Lane lane) {
        Block block = Objects.requireNonNull(spiller).take(lane);
        if (block == null) {
            return null;
        }
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            if (lane.readers == 0) {
                block.close();
                return null;
            }
            lane.spilledBlocks--;
            lane.spilledRows -= block.rows();
            lanes.settleIfOver(lane, deferred);
            finishIfSettled(deferred);
        }
        deferred.run();
        return new ReceivedBlock(block, false);
    }

    /** Whether the lane has yielded all its blocks, which it never has after an abort. */
    public synchronized boolean isExhausted(int lane) {
        return failure == null && lanes.get(lane).settled;
    }

    /** Completes when the lane has a block or is exhausted, or the query has failed. */
    public synchronized CompletableFuture<Void> ready(int laneIndex, int driver) {
        Lane lane = lanes.get(laneIndex);
        return closed || lane.settled || lane.hasNext() || mustAskFor(lane)
                ? CompletableFuture.completedFuture(null)
                : waiters.await(lane, driver);
    }

    /** The driver wants no more rows. Call it once for each driver. */
    public void leave(int driver) {
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            for (Lane lane : closed ? List.<Lane>of() : lanes.readBy(driver)) {
                waiters.wakeAll(lane, deferred);
                if (--lane.readers == 0 && !lane.settled) {
                    if (spiller != null && lane.spilledBlocks > 0) {
                        spiller.drop(lane);
                    }
                    lanes.drain(lane, deferred);
                    if (drivers.size() > 1 && !lanes.areAllSettled()) {
                        senders.stopLane(lane.index, deferred);
                    }
                }
            }
            if (--driversLeft == 0) {
                lanes.mergeLeft();
                stopSenders(deferred); // A lane that is being spilled settles later.
            }
            buffer.serve(true, deferred);
            finishIfSettled(deferred);
        }
        deferred.run();
    }

    /** Sends STOP to every sender that has not had it. A member does so before it sends DONE. */
    public synchronized void stopSenders(DeferredActions deferred) {
        if (!closed) {
            senders.stopAll(deferred);
        }
    }

    @GuardedBy("this")
    private void finishIfSettled(DeferredActions deferred) {
        if (!closed && lanes.areAllSettled()) {
            senders.stopAll(deferred);
            release(deferred);
            deferred.wake(done);
        }
    }

    @Override
    public synchronized void abort(ExchangeException cause, DeferredActions deferred) {
        if (failure == null) {
            failure = cause;
        }
        if (!closed) {
            for (Lane lane : lanes.all()) {
                lanes.drain(lane, deferred);
                waiters.wakeAll(lane, deferred);
            }
            release(deferred);
        }
    }

    @GuardedBy("this")
    private void release(DeferredActions deferred) {
        deferred.wake(sendersKnown);
        closed = true;
        buffer.close();
        reservation.close();
        if (spiller != null) {
            spiller.close();
        }
        context.meters().add(NodeMetric.OPEN_RECEIVERS, -1);
    }

    @Override
    public synchronized void memberLeft(Address member) {
        senders.liveOn(member).ifPresent(sender -> {
            throw new ExchangeException(
                    Kind.PEER_LOST,
                    "Member " + member + " left the query without running sender " + sender + ", which " + name
                            + " waits for.");
        });
    }

    @Override
    public synchronized Optional<Wait> waiting() {
        Optional<String> unknown = closed ? Optional.empty() : senders.unknown();
        if (unknown.isPresent() && exchange.isMerging()) {
            return Optional.of(new Wait(name + " cannot merge, and waits for " + unknown.get(), true));
        }
        if (buffer.isFull()) {
            String clause = senders.describe(ledger.firstWaiting()) + " waits on " + name
                    + ", which is full of rows that nobody takes"
                    + (spiller == null ? ", and its node has no spill folder" : spiller.obstacle());
            return Optional.of(new Wait(clause, true));
        }
        List<String> awaited = senders.awaited();
        return closed || waiters.isEmpty()
                ? Optional.empty()
                : Optional.of(new Wait(
                        name + " waits for " + String.join(" and ", awaited),
                        unknown.isPresent() && awaited.size() == 1));
    }

    public synchronized Statistics takeStatistics() {
        Statistics taken = statistics;
        statistics = Statistics.NONE;
        return taken;
    }

    public LiveCounters counters(int driver) {
        return drivers.get(driver);
    }

    public ReceiverProfile profile(int index) {
        return new ReceiverProfile(
                index,
                counters.snapshot(),
                drivers.stream().map(LiveCounters::snapshot).toList());
    }

    /** Completes when every lane is over. It never does after an abort. */
    public CompletableFuture<Void> done() {
        return done;
    }

    public String name() {
        return name;
    }
}
