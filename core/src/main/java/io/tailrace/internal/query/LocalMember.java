package io.tailrace.internal.query;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.endpoint.Endpoint.Wait;
import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.error.Rethrow;
import io.tailrace.internal.memory.QueryMemory;
import io.tailrace.internal.meter.JfrEvents;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.internal.receive.ReceiverEndpoint;
import io.tailrace.internal.send.SenderEndpoint;
import io.tailrace.internal.transport.LocalRoute;
import io.tailrace.internal.transport.MemberRoute;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.QueryOptions;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * This node's part in one query, from opening to its outcome. Thread-safe. Locks nest in the order member, registry,
 * sender or receiver, peer, link.
 *
 * <pre>
 * open --finish--&gt; finishing --own work done, tells the others--&gt; done --all others done, or close--&gt; succeeded
 *   +-------------------+-------------------------------------------+--first failure, tells the others--&gt; failed
 * </pre>
 */
public final class LocalMember implements QueryContext {
    final Digest digest;
    final MemberList members;
    final ExchangeRegistry registry;
    final AllGathers gathers;
    final QueryWatchdog watchdog;
    final MessageDispatcher dispatcher;

    private final NodeServices services;
    private final String id;
    private final Set<Address> memberSet;
    private final QueryMemory memory;
    private final long openedNanos;
    private final LocalRoute localRoute;
    private final CompletableFuture<Void> outcome = new CompletableFuture<>();
    private final CompletableFuture<Void> allDone = new CompletableFuture<>();

    @GuardedBy("this")
    private final List<EndpointCompletion> completions = new ArrayList<>();

    /** Why the latest sender or receiver could not open. A member that then leaves gives that as its cause. */
    @GuardedBy("this")
    private @Nullable ExchangeException refusal;

    @GuardedBy("this")
    private boolean finishing;

    @GuardedBy("this")
    private boolean done;

    @GuardedBy("this")
    private boolean ended;

    @GuardedBy("this")
    private int unfinishedOthers;

    private volatile @Nullable ExchangeException failure;

    LocalMember(NodeServices services, String id, Digest digest, List<Address> addresses, QueryOptions options) {
        this.services = services;
        this.id = id;
        this.digest = digest;
        members = new MemberList(
                services, digest, addresses, options.coordinator().orElse(null), this::fail);
        memberSet = Set.copyOf(addresses);
        unfinishedOthers = addresses.size() - 1;
        registry = new ExchangeRegistry(this, members.self());
        gathers = new AllGathers(members.addresses, members.rank);
        watchdog = new QueryWatchdog(this, members, registry, services, options);
        dispatcher = new MessageDispatcher(this);
        localRoute = new LocalRoute(dispatcher::deliverLocal);
        openedNanos = services.clock().nanoTime();
        memory = services.memory().openQuery(id, options.memoryLimitBytes(), options.minMemoryBytes());
    }

    /** Call once messages for the query find it. */
    void start() {
        services.meters().add(NodeMetric.OPEN_QUERIES, 1);
        watchdog.start();
        DeferredActions deferred = new DeferredActions();
        members.absent().forEach(peer -> peer.sendJoin(deferred));
        deferred.run();
    }

    /** Opens a receiver, and wraps it with {@code user}, which runs under a lock and so must call nothing back. */
    public <T> T openReceiver(
            Exchange exchange,
            int index,
            Function<ReceiverEndpoint, T> user,
            Function<T, EndpointCompletion> completion) {
        return open(
                exchange,
                completion,
                deferred -> user.apply(registry.openReceiver(exchange, index, services.spill(), deferred)));
    }

    public SenderEndpoint openSender(Exchange exchange, int index, int drivers) {
        return open(
                exchange,
                endpoint -> new EndpointCompletion(endpoint.name(), endpoint.done()::isDone, endpoint.done()),
                deferred -> registry.openSender(exchange, index, drivers, deferred));
    }

    private <T> T open(
            Exchange exchange, Function<T, EndpointCompletion> completion, Function<DeferredActions, T> opener) {
        Stream.concat(exchange.senders().stream(), exchange.receivers().stream())
                .filter(address -> !memberSet.contains(address))
                .findFirst()
                .ifPresent(outsider -> {
                    throw new IllegalArgumentException("Exchange '" + exchange.name() + "' uses " + outsider
                            + ", which is not a member of query '" + id + "'.");
                });
        DeferredActions deferred = new DeferredActions();
        T opened;
        synchronized (this) {
            checkOpen();
            try {
                opened = opener.apply(deferred);
            } catch (ExchangeException e) {
                refusal = e;
                throw e;
            }
            refusal = null;
            completions.add(completion.apply(opened));
        }
        deferred.run();
        return opened;
    }

    @GuardedBy("this")
    private void checkOpen() {
        checkNotFailed();
        if (finishing || ended) {
            throw new IllegalStateException("Query '" + id + "' has been finished or closed on this member.");
        }
    }

    /** Takes ownership of the value. */
    public CompletableFuture<List<byte[]>> allGather(String name, byte[] value) {
        DeferredActions deferred = new DeferredActions();
        CompletableFuture<List<byte[]>> result;
        synchronized (this) {
            if (failure != null) {
                return CompletableFuture.failedFuture(failure);
            }
            checkOpen();
            result = gathers.call(name, value.clone(), deferred);
            members.tellOthers(new Message.AllGather(name, ByteBuffer.wrap(value)), deferred);
        }
        progress();
        deferred.run();
        return result;
    }

    public void noMoreSenders(Exchange exchange, int count) {
        if (!exchange.hasOpenSenders() || count < 0) {
            throw new IllegalArgumentException("Exchange '" + exchange.name() + "' "
                    + (count < 0 ? "cannot have " + count + " senders." : "lists its senders, so they need no count."));
        }
        Message.SenderCount message = new Message.SenderCount(StreamId.exchangeKey(exchange.name()), count);
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            checkOpen();
            try {
                registry.countSenders(message, deferred);
                members.tellOthers(message, deferred);
            } catch (ExchangeException e) {
                abort(e, deferred);
            }
        }
        progress();
        deferred.run();
        checkNotFailed();
    }

    /** Nothing more will be opened. {@link #allDone} follows when every member is done. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    public void finish() {
        List<EndpointCompletion> awaited;
        synchronized (this) {
            if (finishing || ended) {
                return;
            }
            finishing = true;
            awaited = List.copyOf(completions);
        }
        Waits.allOf(awaited.stream().map(EndpointCompletion::done)).thenRun(() -> {
            DeferredActions deferred = new DeferredActions();
            synchronized (this) {
                announceDone(deferred);
                succeedIfAllDone(deferred);
            }
            deferred.run();
        });
    }

    @GuardedBy("this")
    private void announceDone(DeferredActions deferred) {
        if (!done && !ended) {
            done = true;
            members.tellDone(registry.closedEarly(), deferred);
        }
    }

    synchronized void otherDone(DeferredActions deferred) {
        unfinishedOthers--;
        succeedIfAllDone(deferred);
    }

    @GuardedBy("this")
    private void succeedIfAllDone(DeferredActions deferred) {
        if (done && unfinishedOthers == 0 && !ended) {
            succeed(deferred);
            deferred.wake(allDone);
        }
    }

    @GuardedBy("this")
    private void succeed(DeferredActions deferred) {
        if (!ended) {
            ended = true;
            watchdog.stop();
            gathers.abort(new ExchangeException(Kind.CANCELLED, "Query '" + id + "' has ended here."), deferred);
            deferred.wake(outcome);
        }
    }

    @Override
    public void fail(Throwable cause) {
        fail(cause, "", new byte[0]);
    }

    /** Throws, after failing the query, if the code or the payload is too long. */
    public void fail(Throwable cause, String code, byte[] payload) {
        ExchangeException explained = QueryFailures.explain(cause, id, members.self(), memory);
        try {
            if (!code.isEmpty() || payload.length > 0) {
                explained = new ExchangeException(
                        explained.kind(),
                        String.valueOf(explained.getMessage()),
                        explained.getCause(),
                        members.rank,
                        code,
                        payload);
            }
        } finally {
            ExchangeException placed = QueryFailures.beganAt(members.rank, explained);
            fail(placed, QueryFailures.report(placed, members.self()));
        }
    }

    public void cancel(String reason) {
        fail(cancellation(reason));
    }

    private ExchangeException cancellation(String reason) {
        return new ExchangeException(
                Kind.CANCELLED, "Query '" + id + "' was cancelled on " + members.self() + ": " + reason);
    }

    /** Every member passes a failure on, because the first to know of it may die before it has told all. */
    void fail(ExchangeException cause, Message.Fail report) {
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            abort(cause, report, deferred);
        }
        deferred.run();
    }

    @GuardedBy("this")
    private void abort(ExchangeException cause, DeferredActions deferred) {
        ExchangeException placed = QueryFailures.beganAt(members.rank, cause);
        abort(placed, QueryFailures.report(placed, members.self()), deferred);
    }

    @GuardedBy("this")
    private void abort(ExchangeException cause, Message.Fail report, DeferredActions deferred) {
        if (ended) {
            return;
        }
        ended = true;
        failure = cause;
        watchdog.stop();
        services.meters().add(NodeMetric.TOTAL_FAILED_QUERIES, 1);
        members.others.forEach(peer -> peer.fail(report, deferred));
        registry.abort(cause, deferred);
        gathers.abort(cause, deferred);
        members.peers().forEach(peer -> peer.withdrawRows(deferred));
        deferred.then(() -> outcome.completeExceptionally(cause));
        deferred.then(() -> allDone.completeExceptionally(cause));
    }

    /** Call once. */
    void leave() {
        DeferredActions deferred = new DeferredActions();
        synchronized (this) {
            ExchangeException cause = completions.stream()
                    .filter(completion -> !completion.isDone().getAsBoolean())
                    .findFirst()
                    .map(completion -> cancellation("it was closed before " + completion.name() + " was done."))
                    .orElse(null);
            cause = refusal == null || finishing ? cause : refusal;
            if (cause == null && members.coordinates && unfinishedOthers > 0) {
                cause = cancellation("its coordinator closed it before every member had finished.");
            }
            if (cause == null) {
                registry.stopSenders(deferred); // Another thread may be in the middle of closing a source.
                announceDone(deferred);
                succeedIfAllDone(deferred);
                if (!ended) {
                    ExchangeException unknown = cancellation("it was closed before every member had finished.");
                    deferred.then(() -> allDone.completeExceptionally(unknown));
                    succeed(deferred);
                }
            } else {
                abort(cause, deferred);
            }
            members.peers().forEach(peer -> peer.leave(deferred));
        }
        deferred.run();
        memory.close();
        services.meters().add(NodeMetric.OPEN_QUERIES, -1);
        ExchangeException cause = failure;
        JfrEvents.queryClosed(
                id, members.rank, cause == null ? "SUCCEEDED" : cause.kind().name(), clock().nanoTime() - openedNanos);
    }

    /** Every wait on this member. */
    List<Wait> waiting() {
        List<Wait> waits = new ArrayList<>();
        registry.endpoints()
                .map(endpoint -> endpoint.waiting())
                .flatMap(Optional::stream)
                .forEach(waits::add);
        waits.addAll(gathers.waiting());
        synchronized (this) {
            if (done) {
                List<Address> others = members.unfinished().stream().limit(3).toList();
                waits.add(new Wait("the query's finish waits for " + others, false));
            } else if (finishing) {
                completions.stream()
                        .filter(completion -> !completion.isDone().getAsBoolean())
                        .forEach(completion ->
                                waits.add(new Wait("the query's finish waits for " + completion.name(), false)));
            }
        }
        return waits;
    }

    public boolean hasFailed() {
        return failure != null;
    }

    public void checkNotFailed() {
        Rethrow.ifPresent(failure);
    }

    /** Do not complete it. */
    public CompletableFuture<Void> outcome() {
        return outcome;
    }

    /** Completes normally only when every member is known to be done. Do not complete it. */
    public CompletableFuture<Void> allDone() {
        return allDone;
    }

    public List<ExchangeProfile> profile() {
        return registry.profile();
    }

    @Override
    public String id() {
        return id;
    }

    public List<Address> addresses() {
        return members.addresses;
    }

    public int rank() {
        return members.rank;
    }

    @Override
    public MemberRoute route(Address member) {
        RemoteMember peer = members.peer(member);
        return peer == null ? localRoute : peer;
    }

    @Override
    public QueryMemory memory() {
        return memory;
    }

    @Override
    public Clock clock() {
        return services.clock();
    }

    @Override
    public NodeMeters meters() {
        return services.meters();
    }

    @Override
    public void progress() {
        watchdog.advancedHere();
    }
}
