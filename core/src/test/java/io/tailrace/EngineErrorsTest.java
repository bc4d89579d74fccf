package io.tailrace;

import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Profile;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;

/** What an engine learns of a failure, and what it may do with the futures that it is given. */
class EngineErrorsTest extends ClusterFixture {
    @Test
    void everyMemberGetsTheCausesTheOriginTheCodeAndThePayloadAndKeepsItsProfile() throws Exception {
        start(3);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(1), 2).build();
        List<Query> query = cluster.query(
                QueryOptions.builder().coordinator(cluster.node(0).address()).build());
        Source source = query.get(2).openReceiver(exchange, 0).source(0);
        query.get(1).openSink(exchange, 0).write(cluster.range(0, 10));
        source.take().close();

        query.get(1)
                .fail(
                        new IllegalStateException("task 7 failed", new ArithmeticException("division by zero")),
                        "22012",
                        new byte[] {4, 2});

        for (Future<?> seen : List.of(query.get(0).outcome(), query.get(1).outcome(), cluster.async(source::take))) {
            ExchangeException failure = Cluster.failureOf(seen);
            assertThat(failure.causes())
                    .containsExactly(
                            "java.lang.IllegalStateException: task 7 failed",
                            "java.lang.ArithmeticException: division by zero");
            assertThat(failure.originRank()).hasValue(1);
            assertThat(failure.code()).hasValue("22012");
            assertThat(failure.payload()).containsExactly(4, 2);
        }
        query.forEach(Query::close);
        Profile profile = query.get(2).profile();
        assertThat(profile.exchange("x").total().get(Counter.ROWS_RECEIVED)).isEqualTo(10);
        assertThat(WireForm.readProfile(WireForm.toBytes(profile))).isEqualTo(profile);
    }

    @Test
    void theLargestFailureCrossesTheNetwork() {
        start(2);
        List<Query> query = cluster.query();
        Throwable cause = null;
        for (int depth = 0; depth < 40; depth++) {
            cause = new IOException("\u20ac".repeat(10_000), cause);
        }
        String code = "\u20ac".repeat(ExchangeException.MAX_CODE_CHARS);

        query.get(0).fail(cause, code, new byte[ExchangeException.MAX_PAYLOAD_BYTES]);

        ExchangeException failure = Cluster.failureOf(query.get(1).outcome());
        assertThat(failure.causes()).hasSize(16);
        assertThat(failure.code()).hasValue(code);
        assertThat(failure.payload()).hasSize(ExchangeException.MAX_PAYLOAD_BYTES);
    }

    @Test
    void aPayloadThatIsTooLargeIsRefusedButTheQueryStillFails() {
        start(1);
        Query query = cluster.query().get(0);

        assertThatThrownBy(() -> query.fail(new IOException("lost"), "", new byte[65_537]))
                .isInstanceOf(IllegalArgumentException.class);
        assertThat(Cluster.failureOf(query.outcome())).hasMessageContaining("lost");
    }

    @Test
    void onlyTailracesOwnLimitIsBlamedOnTailrace() {
        start(1);
        Query own = cluster.query().get(0);
        try (BufferAllocator engine = own.allocator().newChildAllocator("hash table", 0, 100)) {
            own.fail(Assertions.catchThrowable(() -> engine.buffer(1000)));
        }
        Query limited = cluster.query(
                        QueryOptions.builder().memoryLimitBytes(100).build())
                .get(0);
        limited.fail(Assertions.catchThrowable(() -> limited.allocator().buffer(1000)));

        assertThat(Cluster.failureOf(own.outcome()))
                .hasMessageContaining("Unable to allocate")
                .hasMessageNotContaining("its memory limit");
        assertThat(Cluster.failureOf(limited.outcome())).hasMessageContaining("its memory limit");
    }

    @Test
    void aFutureThatItsCallerEndsLeavesNothingInTheOriginal() {
        CompletableFuture<Boolean> shared = new CompletableFuture<>();
        CompletableFuture<Boolean> kept = Waits.ownCopy(shared);

        Waits.ownCopy(shared).cancel(true);
        Waits.ownCopy(shared).complete(false);

        assertThat(shared.getNumberOfDependents()).isEqualTo(1);
        shared.complete(true);
        assertThat(kept).isCompletedWithValue(true);
    }

    @Test
    void cancellingAFutureAffectsNobodyElse() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1)
                .receiverBufferBytes(8192)
                .sinkBufferBytes(8192)
                .build();
        List<Query> query = cluster.query();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        Sink sink = query.get(0).openSink(exchange, 0);
        CompletableFuture<Void> other = source.ready();

        Stream.of(
                        source.ready(),
                        sink.stopped(),
                        query.get(0).outcome(),
                        query.get(0).allGatherAsync("a", new byte[1]),
                        query.get(1).finishAsync())
                .forEach(future -> future.cancel(true));
        assertThat(other).isNotDone();
        assertThat(sink.offer(cluster.range(0, 5000))).isTrue();
        sink.ready().cancel(true);
        sink.finishAsync().cancel(true);

        assertThat(Cluster.keysOf(source)).isEqualTo(upTo(5000));
        assertThat(other).isCompleted();
        Cluster.finish(query);
    }
}
