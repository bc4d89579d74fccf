package io.tailrace.pipeline;

import static io.tailrace.testing.Cluster.KEYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.Query;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.StageProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.testing.Cluster;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

class DriverExecutorTest extends PlanFixture {
    @Test
    void aThousandDriversOverThreeExchangesFinishOnTwoThreadsAndUseNoCpuWhileAllAreBlocked() throws Exception {
        List<Address> two = cluster.addresses(0, 1);
        CompletableFuture<Void> gate = new CompletableFuture<>();
        CountDownLatch begun = new CountDownLatch(1000);
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        Operator.Factory<Processor> watched = context -> {
            begun.countDown();
            threads.add(Thread.currentThread());
            return new TransformOperator() {
                @Override
                Batch apply(Batch batch) {
                    threads.add(Thread.currentThread());
                    return batch;
                }
            };
        };
        Pipeline.Builder scan = Pipeline.from(KEYS, context -> new CountingSource(context, 400, gate));
        Plan plan = Plan.builder()
                .exchange("a", KEYS, HASH)
                .exchange("b", KEYS, HASH)
                .exchange("c", KEYS, HASH)
                .fragment("1", two, scan.drivers(125).then(KEYS, watched).toExchange("a"))
                .fragment("2", two, read("a").drivers(125).then(KEYS, watched).toExchange("b"))
                .fragment("3", two, read("b").drivers(125).then(KEYS, watched).toExchange("c"))
                .fragment("4", two, read("c").drivers(125).then(KEYS, watched).to(this::collect))
                .build();
        List<Query> query = cluster.query();
        List<CompletableFuture<Statistics>> runs = start(plan, query);

        begun.await();
        // A thread that looks idle may have been woken and not have run yet, so one quiet spell is waited for.
        Cluster.await("the threads use no CPU at all for a quarter of a second", () -> {
            long before = cpuNanos(threads);
            assertThatThrownBy(() -> runs.get(0).get(250, TimeUnit.MILLISECONDS))
                    .isInstanceOf(TimeoutException.class);
            return cpuNanos(threads) == before;
        });
        gate.complete(null);
        Outcome outcome = finish(query, runs);

        assertThat(threads).hasSizeLessThanOrEqualTo(2);
        assertThat(collectedInOrder()).isEqualTo(upTo(100_000));
        assertThat(outcome.profile().stages()).flatMap(StageProfile::drivers).hasSize(1000);
    }

    private static long cpuNanos(Set<Thread> threads) {
        return threads.stream()
                .mapToLong(thread -> ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId()))
                .sum();
    }

    @Test
    void driversThatNeverWaitLeaveTimeForOthers() throws Exception {
        Query busy = cluster.query().get(0);
        CompletableFuture<Statistics> endless = endless(4).start(busy, executor);

        run(Plan.builder().fragment("short", first, CountingSource.rows(10_000).to(this::collect)));

        assertThat(collectedInOrder()).isEqualTo(upTo(10_000));
        assertThat(endless.cancel(false)).isTrue();
        assertThat(Cluster.failureOf(busy.outcome()).kind()).isEqualTo(Kind.CANCELLED);
    }

    @Test
    void closingCancelsWhatStillRunsAndRefusesMore() {
        List<Query> query = cluster.query();
        CompletableFuture<Statistics> run = endless(3).start(query.get(0), executor);

        executor.close();

        assertThat(Cluster.failureOf(run)).hasMessageContaining("executor");
        assertThat(Cluster.failureOf(query.get(2).outcome()).kind()).isEqualTo(Kind.CANCELLED);
        assertThatThrownBy(() -> endless(1).start(query.get(1), executor)).hasMessage("The executor is closed.");
    }

    @Test
    void anOperatorThatLeavesItsThreadInterruptedCostsNoThread() throws Exception {
        run(Plan.builder()
                .fragment(
                        "rude",
                        first,
                        CountingSource.rows(1)
                                .drivers(10)
                                .to(context -> SinkOperator.of(
                                        batch -> Thread.currentThread().interrupt()))));
        run(Plan.builder().fragment("next", first, CountingSource.rows(5).to(this::collect)));

        assertThat(collected).hasSize(5);
    }

    @Test
    void waitsForInputAreStarvedAndWaitsForOutputAreBlocked() throws Exception {
        CompletableFuture<Void> input = new CompletableFuture<>();
        CompletableFuture<Void> output = new CompletableFuture<>();
        SinkOperator slow = new SinkOperator() {
            @Override
            public void push(Batch batch) {
                batch.close();
            }

            @Override
            public void finish() {}

            @Override
            public boolean needsInput() {
                return false;
            }

            @Override
            public boolean isFinished() {
                return output.isDone();
            }

            @Override
            public CompletableFuture<?> ready() {
                return output;
            }
        };
        Plan plan = Plan.builder()
                .fragment(
                        "hungry",
                        first,
                        Pipeline.from(KEYS, context -> new CountingSource(context, 1, input))
                                .to(this::collect))
                .fragment("held", first, CountingSource.rows(1).to(context -> slow))
                .build();
        List<Query> query = cluster.query();
        List<CompletableFuture<Statistics>> runs = start(plan, query);
        Cluster.await("both wait", () -> input.getNumberOfDependents() > 0 && output.getNumberOfDependents() > 0);
        Cluster.await(
                "both have left their threads",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .filter(thread -> thread.getName().startsWith("tailrace-driver"))
                        .allMatch(thread -> thread.getState() == Thread.State.WAITING));
        input.complete(null);
        output.complete(null);

        assertThat(finish(query, runs).profile().stages()).hasSize(2).allSatisfy(stage -> {
            boolean hungry = stage.name().equals("hungry");
            assertThat(stage.total(DriverProfile::starvedNanos) > 0).isEqualTo(hungry);
            assertThat(stage.total(DriverProfile::blockedNanos) > 0).isEqualTo(!hungry);
            assertThat(stage.total(DriverProfile::workingNanos)).isPositive();
        });
    }

    private Plan endless(int drivers) {
        return Plan.builder()
                .fragment(
                        "endless",
                        all,
                        CountingSource.rows(CountingSource.ENDLESS)
                                .drivers(drivers)
                                .to(context -> SinkOperator.of(batch -> {})))
                .build();
    }
}
