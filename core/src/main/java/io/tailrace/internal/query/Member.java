package io.tailrace.internal.query;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.column.Layout;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.error.Rethrow;
import io.tailrace.internal.memory.QueryMemory;
import io.tailrace.internal.meter.Meters;
import io.tailrace.internal.receive.Inbox;
import io.tailrace.internal.send.Outbox;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.Clock;
import io.tailrace.internal.transport.Endpoint.Wait;
import io.tailrace.internal.transport.LocalRoute;
import io.tailrace.internal.transport.QueryPort;
import io.tailrace.internal.transport.Route;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Message;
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
import java.util.function.BiFunction;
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
public final class Member implements QueryPort {
    final Digest digest;
    final Members members;
    final Registry registry;
    final Gathers gathers;
    final Watchdog watchdog;
    final Mail mail;

    private final Services services;
    private final String id;
    private final Set<Address> memberSet;
    private final QueryMemory memory;
    private final LocalRoute localRoute;
    private final CompletableFuture<Void> outcome = new CompletableFuture<>();
    private final CompletableFuture<Void> allDone = new CompletableFuture<>();

    @GuardedBy("this")
    private final List<Work> works = new ArrayList<>();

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

    Member(Services services, String id, Digest digest, List<Address> addresses, QueryOptions options) {
        this.services = services;
        this.id = id;
        this.digest = digest;
        members = new Members(services, digest, addresses, this::fail);
        memberSet = Set.copyOf(addresses);
        unfinishedOthers = addresses.size() - 1;
        registry = new Registry(this, members.self());
        gathers = new Gathers(members.addresses, members.rank);
        watchdog = new Watchdog(this, members, registry, services.clock(), options);
        mail = new Mail(this);
        localRoute = new LocalRoute(mail::deliverLocal);
        memory = services.memory().openQuery(id, options.memoryLimitBytes());
    }

    /** Call once messages for the query find it. */
    void start() {
        services.meters().add(NodeMetric.OPEN_QUERIES, 1);
        watchdog.start();
        Afterwards afterwards = new Afterwards();
        members.peers().forEach(peer -> peer.greet(afterwards));
        afterwards.run();
    }

    /** Opens a receiver, and wraps it with {@code user}, which runs under a lock and so must call nothing back. */
    public <T> T openReceiver(Exchange exchange, int index, BiFunction<Inbox, Layout, T> user, Function<T, Work> work) {
        return open(exchange, work, afterwards -> {
            Layout layout = registry.describe(exchange);
            return user.apply(registry.openReceiver(exchange, index, services.spill(), afterwards), layout);
        });
    }

    public Outbox openSender(Exchange exchange, int index, int drivers) {
        return open(
                exchange,
                outbox -> new Work(outbox.name(), outbox.done()::isDone, outbox.done()),
                afterwards -> registry.openSender(exchange, index, drivers, afterwards));
    }

    private <T> T open(Exchange exchange, Function<T, Work> work, Function<Afterwards, T> opener) {
        Stream.concat(exchange.senders().stream(), exchange.receivers().stream())
                .filter(address -> !memberSet.contains(address))
                .findFirst()
                .ifPresent(stranger -> {
                    throw new IllegalArgumentException("Exchange '" + exchange.name() + "' uses " + stranger
                            + ", which is not a member of query '" + id + "'.");
                });
        Afterwards afterwards = new Afterwards();
        T opened;
        synchronized (this) {
            checkOpen();
            try {
                opened = opener.apply(afterwards);
            } catch (ExchangeException e) {
                refusal = e;
                throw e;
            }
            refusal = null;
            works.add(work.apply(opened));
        }
        afterwards.run();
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
        Afterwards afterwards = new Afterwards();
        CompletableFuture<List<byte[]>> result;
        synchronized (this) {
            if (failure != null) {
                return CompletableFuture.failedFuture(failure);
            }
            checkOpen();
            result = gathers.call(name, value.clone(), afterwards);
            members.tellOthers(new Message.Gather(name, ByteBuffer.wrap(value)), afterwards);
        }
        progress();
        afterwards.run();
        return result;
    }

    /** Nothing more will be opened. {@link #allDone} follows when every member is done. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    public void finish() {
        List<Work> awaited;
        synchronized (this) {
            if (finishing || ended) {
                return;
            }
            finishing = true;
            awaited = List.copyOf(works);
        }
        Waits.allOf(awaited.stream().map(Work::done)).thenRun(() -> {
            Afterwards afterwards = new Afterwards();
            synchronized (this) {
                announceDone(afterwards);
                succeedIfAllDone(afterwards);
            }
            afterwards.run();
        });
    }

    @GuardedBy("this")
    private void announceDone(Afterwards afterwards) {
        if (!done && !ended) {
            done = true;
            members.tellOthers(new Message.Done(), afterwards);
        }
    }

    synchronized void otherDone(Afterwards afterwards) {
        unfinishedOthers--;
        succeedIfAllDone(afterwards);
    }

    @GuardedBy("this")
    private void succeedIfAllDone(Afterwards afterwards) {
        if (done && unfinishedOthers == 0 && !ended) {
            succeed(afterwards);
            afterwards.wake(allDone);
        }
    }

    @GuardedBy("this")
    private void succeed(Afterwards afterwards) {
        if (!ended) {
            ended = true;
            watchdog.stop();
            gathers.abort(new ExchangeException(Kind.CANCELLED, "Query '" + id + "' has ended here."), afterwards);
            afterwards.wake(outcome);
        }
    }

    @Override
    public void fail(Throwable cause) {
        ExchangeException explained = Failures.explain(cause, id, members.self(), memory);
        fail(explained, Failures.report(explained, members.self()));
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
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            abort(cause, report, afterwards);
        }
        afterwards.run();
    }

    @GuardedBy("this")
    private void abort(ExchangeException cause, Message.Fail report, Afterwards afterwards) {
        if (ended) {
            return;
        }
        ended = true;
        failure = cause;
        watchdog.stop();
        services.meters().add(NodeMetric.TOTAL_FAILED_QUERIES, 1);
        members.others().forEach(peer -> peer.fail(report, afterwards));
        registry.abort(cause, afterwards);
        gathers.abort(cause, afterwards);
        members.peers().forEach(peer -> peer.withdrawRows(afterwards));
        afterwards.then(() -> outcome.completeExceptionally(cause));
        afterwards.then(() -> allDone.completeExceptionally(cause));
    }

    /** Call once. */
    void leave() {
        Afterwards afterwards = new Afterwards();
        synchronized (this) {
            ExchangeException cause = works.stream()
                    .filter(work -> !work.isDone().getAsBoolean())
                    .findFirst()
                    .map(work -> cancellation("it was closed before " + work.name() + " was done."))
                    .orElse(null);
            cause = refusal == null || finishing ? cause : refusal;
            if (cause == null) {
                registry.stopSenders(afterwards); // Another thread may be in the middle of closing a source.
                announceDone(afterwards);
                succeedIfAllDone(afterwards);
                if (!ended) {
                    ExchangeException unknown = cancellation("it was closed before every member had finished.");
                    afterwards.then(() -> allDone.completeExceptionally(unknown));
                    succeed(afterwards);
                }
            } else {
                abort(cause, Failures.report(cause, members.self()), afterwards);
            }
            members.peers().forEach(peer -> peer.leave(afterwards));
        }
        afterwards.run();
        memory.close();
        services.meters().add(NodeMetric.OPEN_QUERIES, -1);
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
                works.stream()
                        .filter(work -> !work.isDone().getAsBoolean())
                        .forEach(work -> waits.add(new Wait("the query's finish waits for " + work.name(), false)));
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
    public Route route(Address member) {
        Peer peer = members.peer(member);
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
    public Meters meters() {
        return services.meters();
    }

    @Override
    public void progress() {
        watchdog.advancedHere();
    }
}
