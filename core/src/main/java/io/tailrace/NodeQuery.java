package io.tailrace;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.query.LocalMember;
import io.tailrace.internal.query.QueryRegistry;
import io.tailrace.internal.send.SenderEndpoint;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.BufferAllocator;

/** Implements {@link Query} over this node's {@link LocalMember}. */
final class NodeQuery implements Query {
    private static final int MAX_NAME_CHARS = 1024;

    private final QueryRegistry registry;
    private final LocalMember member;
    private final ProfileCollector collector = new ProfileCollector();

    NodeQuery(QueryRegistry registry, LocalMember member) {
        this.registry = registry;
        this.member = member;
    }

    @Override
    public String id() {
        return member.id();
    }

    @Override
    public List<Address> members() {
        return member.addresses();
    }

    @Override
    public int rank() {
        return member.rank();
    }

    @Override
    public BufferAllocator allocator() {
        return member.memory().allocator();
    }

    @Override
    public Receiver openReceiver(Exchange exchange, int index) {
        NodeReceiver receiver = member.openReceiver(
                exchange,
                index,
                endpoint -> new NodeReceiver(member, exchange, endpoint, collector),
                NodeReceiver::completion);
        receiver.watch();
        return receiver;
    }

    @Override
    public Sink openSink(Exchange exchange, int sender) {
        return openSinks(exchange, sender, 1).get(0);
    }

    @Override
    public List<Sink> openSinks(Exchange exchange, int sender, int drivers) {
        if (drivers < 1) {
            throw new IllegalArgumentException("A sender needs at least one driver, not " + drivers + ".");
        }
        if (drivers > 1 && exchange.keepsOrder()) {
            throw new IllegalArgumentException(
                    "Exchange '" + exchange.name() + "' keeps order, so each sender must have exactly one sink.");
        }
        SenderEndpoint endpoint = member.openSender(exchange, sender, drivers);
        return endpoint.writers().stream()
                .<Sink>map(writer -> new DriverSink(
                        member,
                        endpoint,
                        writer,
                        new RuntimeFilterChain(exchange, collector, endpoint.counters, Counter.ROWS_FILTERED_AT_SINK)))
                .toList();
    }

    @Override
    public CompletableFuture<List<byte[]>> allGatherAsync(String name, byte[] value) {
        if (name.length() > MAX_NAME_CHARS || value.length > MAX_GATHER_BYTES) {
            throw new IllegalArgumentException("An all-gather takes a name of up to " + MAX_NAME_CHARS
                    + " characters and a value of up to " + MAX_GATHER_BYTES + " bytes, not " + name.length() + " and "
                    + value.length + ".");
        }
        return member.allGather(name, value.clone());
    }

    @Override
    public List<byte[]> allGather(String name, byte[] value) throws InterruptedException {
        try {
            return Waits.await(allGatherAsync(name, value));
        } catch (ExchangeException e) {
            member.fail(e);
            throw e;
        }
    }

    @Override
    public void reportProgress() {
        member.progress();
    }

    @Override
    public Profile profile() {
        return collector.profile(member.profile());
    }

    @Override
    public Profile gatherProfile() throws InterruptedException {
        return collector.gather(this);
    }

    @Override
    public void reportStage(StageProfile stage) {
        collector.add(stage);
    }

    @Override
    public CompletableFuture<Void> outcome() {
        return Waits.ownCopy(member.outcome());
    }

    @Override
    public void fail(Throwable cause) {
        member.fail(cause);
    }

    @Override
    public void fail(Throwable cause, String code, byte[] payload) {
        member.fail(cause, code, payload);
    }

    @Override
    public void noMoreSenders(Exchange exchange, int count) {
        member.noMoreSenders(exchange, count);
    }

    @Override
    public void cancel(String reason) {
        member.cancel(reason);
    }

    @Override
    public CompletableFuture<Void> finishAsync() {
        member.finish();
        return Waits.ownCopy(member.allDone());
    }

    @Override
    public void finish() throws InterruptedException {
        Waits.await(finishAsync());
    }

    @Override
    public void close() {
        registry.leave(member);
    }
}
