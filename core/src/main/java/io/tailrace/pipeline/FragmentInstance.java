package io.tailrace.pipeline;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.RuntimeFilter;
import io.tailrace.Sink;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.pipeline.Fragment.NamedPipeline;
import io.tailrace.profile.StageProfile;
import io.tailrace.profile.Statistics;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One running copy of a fragment. It ends in this order:
 *
 * <ol>
 *   <li>Each driver of the main pipeline ends its sink as it finishes, except the last.
 *   <li>The last short-circuits the feeders.
 *   <li>When those have ended, no more statistics can come, and what is left of them goes with the last sink's end.
 * </ol>
 */
@SuppressWarnings("FutureReturnValueIgnored") // The callbacks do not throw.
final class FragmentInstance {
    private static final long FORWARD_NANOS = 50_000_000;

    final PlanExecution run;
    final Fragment fragment;
    final int index;
    private final InstanceEndpoints endpoints;
    private final List<Driver> mains = new ArrayList<>();
    private final List<Driver> feeders = new ArrayList<>();
    private final CompletableFuture<Statistics> ended = new CompletableFuture<>();

    @GuardedBy("itself")
    private final Map<Object, Object> shared = new LinkedHashMap<>();

    @GuardedBy("this")
    private final List<CompletableFuture<Void>> acknowledgements = new ArrayList<>();

    @GuardedBy("this")
    private Statistics unsent = Statistics.NONE;

    @GuardedBy("this")
    private int mainsEnded;

    private volatile long forwardedNanos = System.nanoTime();

    FragmentInstance(PlanExecution run, Fragment fragment, int index) {
        this.run = run;
        this.fragment = fragment;
        this.index = index;
        endpoints = new InstanceEndpoints(run, fragment, index);
        fragment.feeders().forEach(stage -> addDrivers(stage, feeders, false));
        addDrivers(fragment.main(), mains, true);
    }

    private void addDrivers(NamedPipeline stage, List<Driver> drivers, boolean main) {
        int count = stage.pipeline().drivers;
        for (int number = 0; number < count; number++) {
            List<RuntimeFilter.Part> parts = stage.pipeline().filters.stream()
                    .map(built -> run.filter(built.name()).newPart(built.keys()))
                    .toList();
            DriverContext context = new DriverContext(this, number, count, parts);
            Sink sink = main ? endpoints.sink(number) : null;
            OperatorChain chain = new OperatorChain(stage.name(), endpoints.operators(stage, number), context);
            Driver driver = new Driver(run, chain, cpuNanos -> sliceEnded(cpuNanos, sink));
            // Not left to the operators, because a driver that is short-circuited before it begins makes none.
            driver.ended().thenRun(() -> parts.forEach(RuntimeFilter.Part::close));
            drivers.add(driver);
        }
    }

    /** Yields the statistics that no sink takes downstream. It never fails: ask the run whether it was aborted. */
    CompletableFuture<Statistics> start() {
        for (int number = 0; number < mains.size(); number++) {
            Sink sink = endpoints.sink(number);
            mains.get(number).ended().thenRun(() -> mainEnded(sink));
        }
        feeders.forEach(Driver::start);
        mains.forEach(Driver::start);
        return ended;
    }

    void wakeAll() {
        feeders.forEach(Driver::wake);
        mains.forEach(Driver::wake);
    }

    synchronized void report(Statistics delta) {
        unsent = unsent.plus(delta);
    }

    Object shared(Object key, Supplier<?> create) {
        synchronized (shared) {
            Object value = shared.get(key);
            if (value == null) {
                value = create.get();
                shared.put(key, value);
            }
            return value;
        }
    }

    /** Statistics are forwarded while rows still flow, so that the root has most of them even if it stops early. */
    private void sliceEnded(long cpuNanos, @Nullable Sink sink) {
        report(new Statistics(0, 0, cpuNanos, 0, 0));
        long now = System.nanoTime();
        if (sink != null && now - forwardedNanos > FORWARD_NANOS) {
            forwardedNanos = now;
            sink.report(takeStatistics());
        }
    }

    private Statistics takeStatistics() {
        Statistics received = endpoints.takeStatistics();
        synchronized (this) {
            Statistics all = unsent.plus(received);
            unsent = Statistics.NONE;
            return all;
        }
    }

    private void mainEnded(@Nullable Sink sink) {
        CompletableFuture<Void> acknowledged = new CompletableFuture<>();
        boolean last;
        synchronized (this) {
            acknowledgements.add(acknowledged);
            last = ++mainsEnded == mains.size();
        }
        if (last) {
            feeders.forEach(Driver::shortCircuit);
            Waits.allOf(feeders.stream().map(Driver::ended)).thenRun(() -> end(sink, acknowledged));
        } else {
            finish(sink, acknowledged);
        }
    }

    private void end(@Nullable Sink last, CompletableFuture<Void> acknowledged) {
        closeShared();
        Statistics statistics = takeStatistics();
        guarded(() -> {
            endpoints.closeReceivers();
            reportStages();
            if (last != null) {
                last.report(statistics);
            }
        });
        finish(last, acknowledged);
        CompletableFuture<Void> all;
        synchronized (this) {
            all = Waits.allOf(acknowledgements.stream());
        }
        all.thenRun(() -> ended.complete(last == null ? statistics : Statistics.NONE));
    }

    private void finish(@Nullable Sink sink, CompletableFuture<Void> acknowledged) {
        if (sink == null || run.isAborted()) {
            acknowledged.complete(null);
            return;
        }
        CompletableFuture.completedFuture(sink).thenCompose(Sink::finishAsync).whenComplete((ignored, failure) -> {
            if (failure != null) {
                run.fail(failure);
            }
            acknowledged.complete(null);
        });
    }

    private void closeShared() {
        List<Object> values;
        synchronized (shared) {
            values = List.copyOf(shared.values());
        }
        for (Object value : values) {
            if (value instanceof AutoCloseable closeable) {
                guarded(closeable);
            }
        }
    }

    private void guarded(AutoCloseable action) {
        try {
            action.close();
        } catch (Throwable e) {
            run.fail(e);
        }
    }

    private void reportStages() {
        int from = 0;
        for (NamedPipeline feeder : fragment.feeders()) {
            int to = from + feeder.pipeline().drivers;
            reportStage(feeder, List.of(), feeders.subList(from, to));
            from = to;
        }
        reportStage(fragment.main(), fragment.feeders(), mains);
    }

    private void reportStage(NamedPipeline stage, List<NamedPipeline> fedBy, List<Driver> drivers) {
        List<StageProfile.DriverProfile> times = new ArrayList<>();
        drivers.forEach(driver -> times.add(driver.profile(index, times.size())));
        Stream<String> exchanges = stage.input().stream().map(Pipeline.AtExchange::name);
        run.query.reportStage(new StageProfile(
                stage.name(),
                Stream.concat(exchanges, fedBy.stream().map(NamedPipeline::name))
                        .toList(),
                stage.output().stream().map(Pipeline.AtExchange::name).toList(),
                times));
    }
}
