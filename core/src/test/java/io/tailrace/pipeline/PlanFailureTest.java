package io.tailrace.pipeline;

import static io.tailrace.testing.Cluster.KEYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.Query;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.Statistics;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Seeds;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class PlanFailureTest extends PlanFixture {
    private final AtomicInteger open = new AtomicInteger();

    @Test
    void anOperatorThatThrowsInAnyCallFailsEveryNodeWithItsCauseAndEveryOperatorIsClosedOnce() {
        Seeds.forEach(60, random -> {
            AtomicInteger callsLeft = new AtomicInteger(random.nextInt(random.nextBoolean() ? 12 : 400));
            Operator.Factory<Processor> faulty = context -> new Faulty(callsLeft);
            List<Query> query = cluster.query();
            Plan plan = Plan.builder()
                    .exchange("a", KEYS, HASH)
                    .exchange("b", KEYS, GATHER)
                    .fragment(
                            "scan",
                            all,
                            CountingSource.rows(CountingSource.ENDLESS)
                                    .then(KEYS, faulty)
                                    .toExchange("a"))
                    .fragment(
                            "relay",
                            all,
                            read("a").drivers(2).then(KEYS, faulty).toExchange("b"))
                    .fragment("root", first, read("b").then(KEYS, faulty).to(c -> SinkOperator.of(b -> {})))
                    .build();

            for (CompletableFuture<Statistics> run : start(plan, query)) {
                assertThat(Cluster.failureOf(run)).hasMessageContaining("disk on fire");
            }

            assertThat(open).hasValue(0);
            query.forEach(Query::close);
        });
    }

    private final class Faulty implements Processor {
        private final AtomicInteger callsLeft;
        private Batch held;

        Faulty(AtomicInteger callsLeft) throws IOException {
            this.callsLeft = callsLeft;
            call();
            open.incrementAndGet();
        }

        private void call() throws IOException {
            if (callsLeft.getAndDecrement() == 0) {
                throw new IOException("disk on fire");
            }
        }

        @Override
        public void push(Batch batch) throws IOException {
            held = batch;
            call();
        }

        @Override
        public Batch poll() throws IOException {
            call();
            Batch batch = held;
            held = null;
            return batch;
        }

        @Override
        public void finish() {
            throw new AssertionError("An endless input cannot end.");
        }

        @Override
        public boolean isFinished() {
            return false;
        }

        @Override
        public void close() {
            open.decrementAndGet();
            if (held != null) {
                held.close();
            }
        }
    }

    @Test
    void aFailureInClosingFailsTheRun() {
        Pipeline.Builder source = Pipeline.from(KEYS, context -> new CountingSource(context, 10) {
            @Override
            public void close() throws IOException {
                throw new IOException("cannot close");
            }
        });

        assertThatThrownBy(() -> runAlone(source)).hasMessageContaining("cannot close");
    }

    @Test
    void aFutureThatFailsFailsTheRun() {
        CompletableFuture<Void> read = new CompletableFuture<>();
        Pipeline.Builder source =
                Pipeline.from(KEYS, context -> new CountingSource(context, 10, new CompletableFuture<>()) {
                    @Override
                    public CompletableFuture<?> ready() {
                        read.completeExceptionally(new IOException("read failed"));
                        return read;
                    }
                });

        assertThatThrownBy(() -> runAlone(source)).hasMessageContaining("read failed");
    }

    @Test
    void anOperatorThatNothingCouldWakeIsAnErrorAndNotAHang() {
        Pipeline.Builder source =
                Pipeline.from(KEYS, context -> new CountingSource(context, 10, new CompletableFuture<>()) {
                    @Override
                    public CompletableFuture<?> ready() {
                        return null;
                    }
                });

        assertThatThrownBy(() -> runAlone(source))
                .isInstanceOf(ExchangeException.class)
                .hasMessageContainingAll("PlanFailureTest", "'alone'", "gives no future");
    }

    @Test
    void aSharedValueIsClosedAfterTheOperatorsEvenOnFailure() {
        Pipeline.Builder source = Pipeline.from(KEYS, context -> {
            context.shared("rows", Batch.class, () -> cluster.range(0, 100));
            throw new IOException("no such file");
        });

        assertThatThrownBy(() -> runAlone(source.drivers(3))).hasMessageContaining("no such file");
    }

    @Test
    void anExchangeThatCannotOpenFailsTheRunEverywhere() {
        Plan plan = Plan.builder()
                .exchange("x", KEYS, HASH.andThen(exchange -> exchange.sinkBufferBytes(4096)))
                .fragment("read", all, read("x").to(this::collect))
                .fragment("scan", first, CountingSource.rows(10).drivers(100).toExchange("x"))
                .build();

        for (CompletableFuture<Statistics> run : start(plan, cluster.query())) {
            assertThat(Cluster.failureOf(run)).hasMessageContaining("needs a buffer of at least");
        }
    }

    @Test
    void anInterruptCancelsTheQuery() {
        List<Query> query = cluster.query();
        Plan plan = Plan.builder()
                .fragment(
                        "endless",
                        first,
                        CountingSource.rows(CountingSource.ENDLESS).to(c -> SinkOperator.of(b -> {})))
                .build();

        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> plan.run(query.get(0), executor)).isInstanceOf(InterruptedException.class);

        assertThat(Cluster.failureOf(query.get(1).outcome()).kind()).isEqualTo(Kind.CANCELLED);
    }

    private void runAlone(Pipeline.Builder source) throws InterruptedException {
        Plan.builder()
                .fragment("alone", first, source.to(this::collect))
                .build()
                .run(cluster.query().get(0), executor);
    }
}
