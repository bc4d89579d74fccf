package io.tailrace.internal.receive;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.Endpoint;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.error.Rethrow;
import io.tailrace.internal.memory.Reservation;
import io.tailrace.internal.meter.LiveCounters;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Message;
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
    private final Reservation reservation;
    private final LiveCounters counters = new LiveCounters();
    private final List<LiveCounters> drivers;
    private final CompletableFuture<Void> done = new CompletableFuture<>();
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
        waiters = new WaitingDrivers(context.clock(), drivers, exchange.batchRows());
        lanes = new ReceiverLanes(exchange, context, senders, buffer, waiters);
        validator = new FrameValidator(exchange, reservation, senders, ledger, lanes);
        spiller = spill == null ? null : new LaneSpiller(this, context, spill, lanes, buffer, this::laneSpilled);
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
            } else if (message instanceof Message.End end) {
                senders.require(end.frames() == senders.frames(sender), from, "ended with frames missing");
                statistics = statistics.plus(end.statistics());
                senders.stop(sender, deferred);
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
        Lane lane = lanes.get(laneIndex);
        DeferredActions deferred = new DeferredActions();
        ReceivedBlock taken = null;
        synchronized (this) {
            Rethrow.ifPresent(failure);
            if (!lane.hasNext()) {
                return null;
            }
            lane.unreadSinceNanos = context.clock().nanoTime();
            context.progress();
            if (lane.spilledBlocks == 0) {
                taken = takeFromMemory(lane, deferred);
            }
        }
        deferred.run();
        return taken != null ? taken : takeFromDisk(lane);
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
        return closed || lane.settled || lane.hasNext()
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
            release();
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
            release();
        }
    }

    @GuardedBy("this")
    private void release() {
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
        if (buffer.isFull()) {
            String clause = senders.describe(ledger.firstWaiting()) + " waits on " + name
                    + ", which is full of rows that nobody takes"
                    + (spiller == null ? ", and its node has no spill folder" : spiller.obstacle());
            return Optional.of(new Wait(clause, true));
        }
        List<String> awaited =
                senders.live().limit(3).mapToObj(senders::describe).toList();
        return closed || waiters.isEmpty()
                ? Optional.empty()
                : Optional.of(new Wait(name + " waits for " + String.join(" and ", awaited), false));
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
