package io.tailrace.pipeline;

import static io.tailrace.testing.Cluster.KEYS;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.ExchangeProfile;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;

class ShortCircuitTest extends PlanFixture {
    private final AtomicInteger openSources = new AtomicInteger();

    @RepeatedTest(5)
    void aLimitAtTheRootOfThreeStagesOverEndlessSourcesEndsEveryFragmentOnEveryNode() throws Exception {
        Outcome outcome = run(threeStages(endless(CompletableFuture.completedFuture(null)), 10));

        assertThat(collected).hasSize(10).doesNotHaveDuplicates();
        assertThat(openSources).hasValue(0);
        assertThat(outcome.profile().stages())
                .extracting(stage -> stage.drivers().size())
                .containsExactlyInAnyOrder(6, 6, 3);
        for (ExchangeProfile exchange : outcome.profile().exchanges()) {
            Counters total = exchange.total();
            assertThat(total.get(Counter.ROWS_SENT))
                    .isEqualTo(total.get(Counter.ROWS_RECEIVED) + total.get(Counter.ROWS_DROPPED));
        }
    }

    @Test
    void aLimitAlsoEndsDriversThatAreWaitingForRowsThatNeverCome() throws Exception {
        Pipeline.Builder oneBatchAndSilence = Pipeline.from(
                KEYS,
                context -> context.instance() + context.driver() == 0
                        ? new CountingSource(context, 100)
                        : new CountingSource(context, 100, new CompletableFuture<>()));

        run(threeStages(oneBatchAndSilence, 10));

        assertThat(collected).hasSize(10);
    }

    @Test
    void aLimitOfZeroWaitsForNoRow() throws Exception {
        run(threeStages(endless(new CompletableFuture<>()), 0));

        assertThat(collected).isEmpty();
        assertThat(openSources).hasValue(0);
    }

    @Test
    void aFragmentThatHasFinishedStopsItsFeedersAndTheirSendersAndTheWaitForTheirFilter() throws Exception {
        Outcome outcome = run(Plan.builder()
                .exchange("build", KEYS, HASH)
                .exchange("probe", KEYS, HASH)
                .fragment(
                        "keys",
                        all,
                        endless(CompletableFuture.completedFuture(null)).toExchange("build"))
                .fragment("rows", all, CountingSource.rows(100).toExchange("probe"))
                .fragment("join", all, read("probe").limit(0).to(this::collect))
                .feeder("table", "join", read("build").buildFilter("f", "k").to(context -> SinkOperator.of(b -> {})))
                .applyFilter("f", "probe", List.of("k"), Duration.ofHours(1)));

        assertThat(openSources).hasValue(0);
        assertThat(outcome.profile().filters())
                .singleElement()
                .satisfies(filter -> assertThat(filter.rowsChecked()).isZero());
    }

    @Test
    void aFilterWhoseBuildIsCutShortIsNotWaitedFor() throws Exception {
        Pipeline keys = endless(CompletableFuture.completedFuture(null))
                .buildFilter("f", "k")
                .limit(1)
                .to(context -> SinkOperator.of(batch -> {}));

        run(Plan.builder()
                .exchange("probe", KEYS, HASH)
                .fragment("keys", first, keys)
                .fragment("rows", all, CountingSource.rows(100).toExchange("probe"))
                .fragment("join", all, read("probe").to(this::collect))
                .applyFilter("f", "probe", List.of("k"), Duration.ofHours(1)));

        assertThat(collectedInOrder()).isEqualTo(upTo(300));
    }

    private Plan.Builder threeStages(Pipeline.Builder scan, long limit) {
        return Plan.builder()
                .exchange("a", KEYS, HASH)
                .exchange("b", KEYS, GATHER)
                .fragment("scan", all, scan.drivers(2).toExchange("a"))
                .fragment("middle", all, read("a").drivers(2).toExchange("b"))
                .fragment("root", first, read("b").drivers(3).limit(limit).to(this::collect));
    }

    private Pipeline.Builder endless(CompletableFuture<?> gate) {
        return Pipeline.from(KEYS, context -> {
            openSources.incrementAndGet();
            return new CountingSource(context, CountingSource.ENDLESS, gate) {
                @Override
                public void close() {
                    openSources.decrementAndGet();
                }
            };
        });
    }
}
