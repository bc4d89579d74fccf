package io.tailrace;

import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.query.EndpointCompletion;
import io.tailrace.internal.query.LocalMember;
import io.tailrace.internal.receive.ReceiverEndpoint;
import io.tailrace.internal.wire.BlockDecoder;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Exchange;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Implements {@link Receiver}: a {@link ReceiverEndpoint} and the sources of its drivers. */
final class NodeReceiver implements Receiver {
    private final LocalMember member;
    private final ReceiverEndpoint endpoint;
    private final List<DriverSource> sources = new ArrayList<>();

    NodeReceiver(LocalMember member, Exchange exchange, ReceiverEndpoint endpoint, ProfileCollector collector) {
        this.member = member;
        this.endpoint = endpoint;
        for (int driver = 0; driver < exchange.driversPerReceiver(); driver++) {
            RuntimeFilterChain filters = new RuntimeFilterChain(
                    exchange, collector, endpoint.counters(driver), Counter.ROWS_FILTERED_AT_SOURCE);
            sources.add(new DriverSource(member, endpoint, driver, supplier(exchange, driver), filters));
        }
    }

    private BlockSupplier supplier(Exchange exchange, int driver) {
        BlockLayout layout = endpoint.layout;
        IntFunction<BlockSupplier> lane =
                index -> new LaneBlockSupplier(endpoint, index, driver, new BlockDecoder(layout, member.memory()));
        if (!exchange.isMerging()) {
            return lane.apply(exchange.isDriverLevel() ? driver : 0);
        }
        Function<List<Integer>, BlockSupplier> merge = lanes -> new MergingBlockSupplier(
                lanes.stream().map(lane::apply).toList(),
                ExchangeKernels.merger(
                        layout, exchange, lanes.size(), ExchangeKernels.frameBytes(exchange, layout), member.memory()),
                endpoint.counters(0));
        return exchange.hasOpenSenders()
                ? new OpenMergeSupplier(endpoint, merge)
                : merge.apply(
                        IntStream.range(0, exchange.senders().size()).boxed().toList());
    }

    /** Sources end with their rows or their query, even if no driver looks at them again. Call with no lock held. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callbacks do not throw.
    void watch() {
        endpoint.done().thenRun(() -> sources.forEach(DriverSource::endIfExhausted));
        sources.forEach(DriverSource::endIfExhausted);
        member.outcome().whenComplete((succeeded, failure) -> close());
    }

    /** A receiver is done only when its drivers are, because decoding or merging its last block can still fail. */
    EndpointCompletion completion() {
        return new EndpointCompletion(
                endpoint.name(),
                () -> sources.stream().allMatch(DriverSource::peekFinished),
                Waits.allOf(sources.stream().map(DriverSource::ended)));
    }

    @Override
    public Source source(int driver) {
        if (driver < 0 || driver >= sources.size()) {
            throw new IllegalArgumentException(
                    "There is no driver " + driver + ": " + endpoint.name() + " has " + sources.size() + ".");
        }
        return sources.get(driver);
    }

    @Override
    public Statistics takeStatistics() {
        return endpoint.takeStatistics();
    }

    @Override
    public void close() {
        sources.forEach(DriverSource::close);
    }
}
