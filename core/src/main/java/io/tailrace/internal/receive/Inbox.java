package io.tailrace.internal.receive;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.column.Block;
import io.tailrace.internal.error.Rethrow;
import io.tailrace.internal.memory.Reservation;
import io.tailrace.internal.meter.Tally;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.Endpoint;
import io.tailrace.internal.transport.QueryPort;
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
 * <pre>senders --(Intake: check, charge)--&gt; Lanes --(take: charge moves to the query, credit returns)--&gt; drivers</pre>
 */
public final class Inbox implements Endpoint {
    private final QueryPort port;
    private final String name;
    private final Reservation reservation;
    private final Tally tally = new Tally();
    private final List<Tally> drivers;
    private final CompletableFuture<Void> done = new CompletableFuture<>();
    private final Senders senders;
    private final CreditLedger ledger;
    private final Buffer buffer;
    private final Waiters waiters;
    private final Lanes lanes;
    private final Intake intake;
    private final @Nullable Spiller spiller;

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

    public Inbox(QueryPort port, Exchange exchange, int index, int frameBytes, @Nullable SpillFolder spill) {
        this.port = port;
        name = "receiver " + index + " of exchange '" + exchange.name() + "'";
        drivers =
                Stream.generate(Tally::new).limit(exchange.driversPerReceiver()).toList();
        driversLeft = drivers.size();
        senders = new Senders(port, exchange, index, name);
        reservation = ReceiverSize.reserve(port.memory(), exchange, index, frameBytes);
        ledger = new CreditLedger(
                exchange.senders().size(), reservation.bytes(), frameBytes, exchange.isMerging(), this::grant);
        buffer = new Buffer(port, ledger, tally);
        waiters = new Waiters(port.clock(), drivers, exchange.batchRows());
        lanes = new Lanes(exchange, port, senders, buffer, waiters, tally);
        intake = new Intake(exchange, reservation, senders, ledger, lanes);
        spiller = spill == null ? null : new Spiller(this, port, spill, lanes, buffer, tally, this::laneSpilled);
        tally.add(Counter.BUFFER_LIMIT_BYTES, reservation.bytes());
        port.meters().add(NodeMetric.OPEN_RECEIVERS, 1);
    }

    private void grant(int sender, long position, long permits, Afterwards afterwards) {
        if (failure == null) {
            senders.post(
                    new Message.Credit(senders.stream(sender), position, permits, ledger.largestFrameBytes()),
                    afterwards);
        }
    }

    /** A buffer for a payload, or null if it is no longer wanted. */
    public synchronized @Nullable ArrowBuf allocate(Address from, DataHeader header) {
        return !closed && senders.isLive(from, header.label().stream().sender()) ? intake.allocate(from, header) : null;
    }

    @Override
    public synchronized void receive(Address from, Message.OfStream message, Afterwards afterwards) {
        int sender = message.stream().sender();
        boolean queued = false;
        try {
            if (closed || !senders.isLive(from, sender)) {
                return;
            }
            if (message instanceof Message.Data data) {
                Lane.Queued admitted = intake.admit(from, data, port.route(from).isLocal());
                queued = true;
                arrive(admitted, data.label(), afterwards);
            } else if (message instanceof Message.Demand demand) {
                demand(from, demand, afterwards);
            } else if (message instanceof Message.End end) {
                senders.require(end.frames() == senders.frames(sender), from, "ended with frames missing");
                statistics = statistics.plus(end.statistics());
                senders.stop(sender, afterwards);
                lanes.senderEnded(sender, afterwards);
                finishIfSettled(afterwards);
            } else if (senders.open(sender)) {
                lanes.all().stream()
                        .filter(lane -> lane.readers == 0)
                        .forEach(lane ->
                                senders.post(new Message.StopLane(senders.stream(sender), lane.index), afterwards));
                ledger.open(sender, afterwards);
            }
        } finally {
            if (!queued) {
                message.discard();
            }
        }
    }

    @GuardedBy("this")
    private void arrive(Lane.Queued queued, Message.Label label, Afterwards afterwards) {
        Lane lane = lanes.target(queued.sender(), label.lane());
        senders.arrived(queued.sender(), queued.block().rows());
        statistics = statistics.plus(label.statistics());
        lanes.add(lane, queued, label.urgent(), afterwards);
        port.progress();
        // A timer wakes the drivers that still wait: no more rows may come, or the woken driver may not poll.
        if (!wakeTimerSet && waiters.isAwaited(lane)) {
            wakeTimerSet = true;
            port.clock().schedule(this::wakeFed, Waiters.PATIENCE_NANOS);
        }
        if (spiller != null) {
            spiller.consider(lane);
        }
    }

    @GuardedBy("this")
    private void demand(Address from, Message.Demand demand, Afterwards afterwards) {
        intake.checkDemand(from, demand);
        boolean honest =
                buffer.demand(demand.stream().sender(), demand.position(), demand.oversizedBytes(), afterwards);
        senders.require(honest, from, "asked for more credit than a frame can use");
        if (buffer.isFull()) {
            waiters.wakeFed(afterwards);
            if (spiller != null) {
                spiller.consider();
            }
        }
    }

    private void wakeFed() {
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            wakeTimerSet = false;
            waiters.wakeFed(afterwards);
        }
        afterwards.run();
    }

    private synchronized void laneSpilled(Lane lane, Afterwards afterwards) {
        buffer.serve(true, afterwards);
        waiters.wakeAll(lane, afterwards);
        finishIfSettled(afterwards);
    }

    /** The lane's next block, if it has one now. This may read from disk. */
    public @Nullable Taken take(int laneIndex) {
        Lane lane = lanes.get(laneIndex);
        Afterwards afterwards = new Afterwards();
        Taken taken = null;
        synchronized (this) {
            Rethrow.ifPresent(failure);
            if (!lane.hasNext()) {
                return null;
            }
            lane.unreadSinceNanos = port.clock().nanoTime();
            port.progress();
            if (lane.spilledBlocks == 0) {
                taken = takeFromMemory(lane, afterwards);
            }
        }
        afterwards.run();
        return taken != null ? taken : takeFromDisk(lane);
    }

    @GuardedBy("this")
    private Taken takeFromMemory(Lane lane, Afterwards afterwards) {
        reservation.checkRoomToRelease(lane.queue.element().block());
        Lane.Queued queued = lane.removeFirst();
        Block block = queued.block().moveTo(port.memory().allocator());
        buffer.leave(queued, afterwards);
        buffer.serve(lane.queue.isEmpty(), afterwards);
        lanes.settleIfOver(lane, afterwards);
        finishIfSettled(afterwards);
        return new Taken(block, queued.trusted());
    }

    /** The lane keeps counting the block until it has been read, so a failed read never looks like the end. */
    private @Nullable Taken takeFromDisk(Lane lane) {
        Block block = Objects.requireNonNull(spiller).take(lane);
        if (block == null) {
            return null;
        }
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            if (lane.readers == 0) {
                block.close();
                return null;
            }
            lane.spilledBlocks--;
            lane.spilledRows -= block.rows();
            lanes.settleIfOver(lane, afterwards);
            finishIfSettled(afterwards);
        }
        afterwards.run();
        return new Taken(block, false);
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
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            for (Lane lane : closed ? List.<Lane>of() : lanes.readBy(driver)) {
                waiters.wakeAll(lane, afterwards);
                if (--lane.readers == 0 && !lane.settled) {
                    if (spiller != null && lane.spilledBlocks > 0) {
                        spiller.drop(lane);
                    }
                    lanes.drain(lane, afterwards);
                    if (drivers.size() > 1 && !lanes.areAllSettled()) {
                        senders.stopLane(lane.index, afterwards);
                    }
                }
            }
            if (--driversLeft == 0) {
                stopSenders(afterwards); // A lane that is being spilled settles later.
            }
            buffer.serve(true, afterwards);
            finishIfSettled(afterwards);
        }
        afterwards.run();
    }

    /** Sends STOP to every sender that has not had it. A member does so before it sends DONE. */
    public synchronized void stopSenders(Afterwards afterwards) {
        if (!closed) {
            senders.stopAll(afterwards);
        }
    }

    @GuardedBy("this")
    private void finishIfSettled(Afterwards afterwards) {
        if (!closed && lanes.areAllSettled()) {
            senders.stopAll(afterwards);
            release();
            afterwards.wake(done);
        }
    }

    @Override
    public synchronized void abort(ExchangeException cause, Afterwards afterwards) {
        if (failure == null) {
            failure = cause;
        }
        if (!closed) {
            for (Lane lane : lanes.all()) {
                lanes.drain(lane, afterwards);
                waiters.wakeAll(lane, afterwards);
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
        port.meters().add(NodeMetric.OPEN_RECEIVERS, -1);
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

    public Tally tally(int driver) {
        return drivers.get(driver);
    }

    public ReceiverProfile profile(int index) {
        return new ReceiverProfile(
                index, tally.snapshot(), drivers.stream().map(Tally::snapshot).toList());
    }

    /** Completes when every lane is over. It never does after an abort. */
    public CompletableFuture<Void> done() {
        return done;
    }

    public String name() {
        return name;
    }
}
