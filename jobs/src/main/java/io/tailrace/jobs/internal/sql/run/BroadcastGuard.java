package io.tailrace.jobs.internal.sql.run;

import static java.util.Objects.requireNonNull;

import io.tailrace.Query;
import io.tailrace.jobs.internal.sql.plan.Stage;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Gives up a plan in which a broadcast proves too large, so that the job can run again with that join's sides hashed.
 *
 * <p>Each worker reports the bytes that it sent for each measured stage, and stops sending once it is past its part of the
 * limit. The result starts only when all are within theirs, so nothing has been delivered from a plan that is given up.
 * A stage that was cut short must not look finished before every worker knows to ignore what follows from its rows, so
 * it waits for {@link #verdict}. Thread-safe.
 */
final class BroadcastGuard {
    /** Shares of a table differ, so one sender may use this fraction of the limit however many there are. */
    private static final int MAX_LIMIT_PARTS = 4;

    private final Query query;
    private final Map<String, CompletableFuture<Boolean>> withinLimit = new LinkedHashMap<>();
    private final List<Stage> measured;
    private final CompletableFuture<Boolean> verdict = new CompletableFuture<>();
    private final AtomicBoolean exceeded = new AtomicBoolean();
    private final Runnable onExceeded;

    /** @param onExceeded runs on this worker before any worker has a verdict against the plan, and must not block */
    BroadcastGuard(Query query, List<Stage> stages, Runnable onExceeded) {
        this.query = query;
        this.onExceeded = onExceeded;
        this.measured =
                stages.stream().filter(stage -> stage.maxBytes().isPresent()).toList();
        measured.forEach(stage -> withinLimit.put(stage.name(), new CompletableFuture<>()));
        var unused = CompletableFuture.allOf(withinLimit.values().toArray(CompletableFuture<?>[]::new))
                .thenRun(() -> {
                    if (!exceeded.get()) {
                        verdict.complete(true);
                    }
                });
        var unusedToo = query.outcome().whenComplete((done, failure) -> {
            if (failure != null) {
                fail(failure);
            }
        });
    }

    private void fail(Throwable cause) {
        verdict.completeExceptionally(cause);
        withinLimit.values().forEach(stage -> stage.completeExceptionally(cause));
    }

    /** The most bytes that this worker may send for the stage. */
    long maxBytes(Stage stage) {
        int parts = stage.fragment().singleNode() ? 1 : Math.min(query.members().size(), MAX_LIMIT_PARTS);
        return stage.maxBytes().isPresent() ? stage.maxBytes().getAsLong() / parts : Long.MAX_VALUE;
    }

    /** Each worker calls this once for each stage, whether or not it ran it. */
    void report(Stage stage, long bytes) {
        CompletableFuture<Boolean> result = withinLimit.get(stage.name());
        if (result == null) {
            return;
        }
        var unused = query.allGatherAsync(
                        "size of " + stage.name(),
                        ByteBuffer.allocate(Long.BYTES).putLong(bytes).array())
                .thenAccept(reports -> {
                    LongSummaryStatistics sizes = reports.stream()
                            .mapToLong(size -> ByteBuffer.wrap(size).getLong())
                            .summaryStatistics();
                    boolean fits = sizes.getMax() <= maxBytes(stage)
                            && sizes.getSum() <= stage.maxBytes().getAsLong();
                    if (!fits && exceeded.compareAndSet(false, true)) {
                        onExceeded.run();
                        var unusedToo = query.allGatherAsync(
                                        "give up " + measured.get(0).name(), new byte[0])
                                .thenRun(() -> verdict.complete(false));
                    }
                    result.complete(fits);
                });
    }

    /** Completes with true once every broadcast is within its limit, or with false once all workers know that one is not. */
    CompletableFuture<Boolean> verdict() {
        return verdict;
    }

    boolean isGivenUp() {
        return verdict.isDone() && !verdict.isCompletedExceptionally() && !verdict.join();
    }

    /** Waits for every worker's reports. The same on each. */
    List<Stage> oversized() throws InterruptedException, ExecutionException {
        List<Stage> oversized = new ArrayList<>();
        for (Stage stage : measured) {
            if (!requireNonNull(withinLimit.get(stage.name())).get()) {
                oversized.add(stage);
            }
        }
        return oversized;
    }
}
