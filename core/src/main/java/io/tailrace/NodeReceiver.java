package io.tailrace;

import io.tailrace.internal.column.Layout;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.query.Member;
import io.tailrace.internal.query.Work;
import io.tailrace.internal.receive.Inbox;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Exchange;
import java.util.List;
import java.util.stream.IntStream;

/** Implements {@link Receiver}: a {@link Inbox} and the sources of its drivers. */
final class NodeReceiver implements Receiver {
    private final Member member;
    private final Inbox inbox;
    private final List<DriverSource> sources;

    NodeReceiver(Member member, Exchange exchange, Inbox inbox, Layout layout, Reports reports) {
        this.member = member;
        this.inbox = inbox;
        sources = IntStream.range(0, exchange.driversPerReceiver())
                .mapToObj(driver -> new DriverSource(
                        member,
                        inbox,
                        driver,
                        layout,
                        feed(exchange, layout, driver),
                        new FilterChain(exchange, reports, inbox.tally(driver), Counter.ROWS_FILTERED_AT_SOURCE)))
                .toList();
    }

    private Feed feed(Exchange exchange, Layout layout, int driver) {
        if (exchange.isMerging()) {
            return new MergingFeed(
                    exchange,
                    layout,
                    member.memory(),
                    inbox.tally(0),
                    sender -> new LaneFeed(inbox, sender, driver, layout, member.memory()));
        }
        return new LaneFeed(inbox, exchange.isDriverLevel() ? driver : 0, driver, layout, member.memory());
    }

    /** Sources end with their rows or their query, even if no driver looks at them again. Call with no lock held. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callbacks do not throw.
    void watch() {
        inbox.done().thenRun(() -> sources.forEach(DriverSource::endIfExhausted));
        sources.forEach(DriverSource::endIfExhausted);
        member.outcome().whenComplete((succeeded, failure) -> close());
    }

    /** A receiver is done only when its drivers are, because decoding or merging its last block can still fail. */
    Work work() {
        return new Work(
                inbox.name(),
                () -> sources.stream().allMatch(DriverSource::isFinishedQuietly),
                Waits.allOf(sources.stream().map(DriverSource::ended)));
    }

    @Override
    public Source source(int driver) {
        if (driver < 0 || driver >= sources.size()) {
            throw new IllegalArgumentException(
                    "There is no driver " + driver + ": " + inbox.name() + " has " + sources.size() + ".");
        }
        return sources.get(driver);
    }

    @Override
    public Statistics takeStatistics() {
        return inbox.takeStatistics();
    }

    @Override
    public void close() {
        sources.forEach(DriverSource::close);
    }
}
