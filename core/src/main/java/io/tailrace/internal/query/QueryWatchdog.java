package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.Endpoint.Wait;
import io.tailrace.internal.transport.HeartbeatTimeouts;
import io.tailrace.internal.transport.LinkManager;
import io.tailrace.internal.wire.Message;
import io.tailrace.spec.QueryOptions;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Ends a query's waits: for a member or a receiver that never comes, in a stall, and at its deadline. It also tells the
 * other members of this one's progress. Time is counted in ticks, so that a pause of this process does not count
 * against other members. The plain fields belong to the clock's timer thread.
 */
final class QueryWatchdog {
    private static final long MAX_TICK_NANOS = 1_000_000_000;
    private static final long MIN_TICK_NANOS = 1_000_000;

    /** A member that sees only an effect of a stall waits this much longer, so one that sees the cause reports it. */
    private static final int GRACE_TICKS = 3;

    private final LocalMember member;
    private final MemberList members;
    private final ExchangeRegistry registry;
    private final Clock clock;
    private final LinkManager network;
    private final QueryOptions options;
    private final long tickNanos;

    private volatile boolean advancedHere;
    private volatile boolean advancedElsewhere;
    private volatile boolean stopped;
    private volatile Clock.@Nullable Timer ticker;
    private volatile Clock.@Nullable Timer deadline;

    private long stalledTicks;

    QueryWatchdog(
            LocalMember member,
            MemberList members,
            ExchangeRegistry registry,
            NodeServices services,
            QueryOptions options) {
        this.member = member;
        this.members = members;
        this.registry = registry;
        this.clock = services.clock();
        this.network = services.network();
        this.options = options;
        long shortest = Math.min(
                options.startTimeout().toNanos(),
                options.stallTimeout().map(Duration::toNanos).orElse(Long.MAX_VALUE));
        tickNanos = Math.max(MIN_TICK_NANOS, Math.min(MAX_TICK_NANOS, shortest / 8));
    }

    void start() {
        options.deadline().ifPresent(limit -> deadline = clock.schedule(() -> expire(limit), limit.toNanos()));
        tickLater();
    }

    private void tickLater() {
        ticker = clock.schedule(this::tick, tickNanos);
        if (stopped) {
            stop();
        }
    }

    void stop() {
        stopped = true;
        cancel(ticker);
        cancel(deadline);
    }

    private static void cancel(Clock.@Nullable Timer timer) {
        if (timer != null) {
            timer.cancel();
        }
    }

    void advancedHere() {
        if (!advancedHere) {
            advancedHere = true;
        }
    }

    void advancedElsewhere() {
        advancedElsewhere = true;
    }

    private void expire(Duration limit) {
        fail(Kind.TIMED_OUT, "Query '" + member.id() + "' passed its deadline of " + HeartbeatTimeouts.format(limit));
    }

    private void tick() {
        try {
            check();
        } finally {
            if (!stopped) {
                tickLater();
            }
        }
    }

    private void check() {
        boolean advanced = advancedElsewhere || advancedHere;
        advancedElsewhere = false;
        registry.growBuffers();
        if (advancedHere || (advanced && members.coordinates)) {
            advancedHere = false;
            DeferredActions deferred = new DeferredActions();
            members.others.stream()
                    .filter(RemoteMember::hasJoined)
                    .forEach(peer -> peer.post(new Message.Progress(), deferred));
            deferred.run();
        }
        List<RemoteMember> absent = members.absent();
        absent.forEach(peer -> peer.absentTicks++);
        if (absent.isEmpty()) {
            checkReceivers();
            options.stallTimeout().ifPresent(limit -> checkStall(advanced, limit));
        } else if (absent.stream()
                .anyMatch(peer ->
                        peer.absentTicks * tickNanos >= options.startTimeout().toNanos())) {
            failForAbsence(absent);
        }
    }

    private void failForAbsence(List<RemoteMember> absent) {
        String names = absent.stream()
                .limit(3)
                .map(peer -> peer.address
                        + peer.connectError().map(why -> " (" + why + ")").orElse(""))
                .collect(
                        Collectors.joining(", ", "", absent.size() > 3 ? " and " + (absent.size() - 3) + " more" : ""));
        // A member that was turned away has ended by now, so its port only says that nothing listens.
        String rejected = network.latestRejection()
                .map(who -> ", and this node last turned away a connection from " + who)
                .orElse("");
        fail(
                Kind.TIMED_OUT,
                (absent.size() == 1 ? "Member " : "Members ") + names + " did not join query '" + member.id()
                        + "' within " + HeartbeatTimeouts.format(options.startTimeout()) + rejected);
    }

    private void checkReceivers() {
        Duration limit = options.startTimeout();
        registry.senders()
                .forEach(sender -> sender.missingReceiver(limit.toNanos())
                        .ifPresent(receiver -> fail(
                                Kind.TIMED_OUT,
                                "After " + HeartbeatTimeouts.format(limit) + ", " + sender.name() + " still waits for "
                                        + receiver + " to open")));
    }

    private void checkStall(boolean advanced, Duration limit) {
        List<Wait> waits = advanced ? List.of() : member.waiting();
        stalledTicks = waits.isEmpty() ? 0 : stalledTicks + 1;
        int graceTicks = waits.stream().anyMatch(Wait::explains) ? 0 : GRACE_TICKS;
        if ((stalledTicks - graceTicks) * tickNanos >= limit.toNanos()) {
            String clauses = waits.stream()
                    .sorted(Comparator.comparing(Wait::explains).reversed())
                    .limit(3)
                    .map(Wait::clause)
                    .collect(Collectors.joining("; "));
            fail(
                    Kind.STALLED,
                    "Query '" + member.id() + "' made no progress for " + HeartbeatTimeouts.format(limit) + ". On "
                            + members.self() + ", " + clauses);
        }
    }

    private void fail(Kind kind, String sentence) {
        member.fail(new ExchangeException(kind, sentence + "."));
    }
}
