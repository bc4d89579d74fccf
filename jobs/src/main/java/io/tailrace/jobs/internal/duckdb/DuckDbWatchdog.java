package io.tailrace.jobs.internal.duckdb;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.toSet;

import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Watches a worker's calls into DuckDB. It reports them as the query's progress until they stall, and interrupts them once
 * the job is cancelled. It also times a worker that runs tasks, for which no other may be waiting. An interrupt may block, so only its own thread makes one. Thread-safe.
 */
final class DuckDbWatchdog implements AutoCloseable {
    private static final long INTERRUPT_MILLIS = 5;

    /**
     * A caller busy-waits while DuckDB's own threads hold its tasks, even if they are deadlocked. That looks like a
     * caller that computes alone, so it is a stall only after this many timeouts.
     */
    private static final int BUSY_WAIT_TIMEOUTS = 10;

    private final Set<Call> calls = ConcurrentHashMap.newKeySet();
    private final AtomicLong callEvents = new AtomicLong();
    private final StallDetector allThreads = new StallDetector(true);
    private final StallDetector backgroundThreads = new StallDetector(false);
    private final CompletableFuture<JobException> cancelled = new CompletableFuture<>();
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(task -> {
        Thread thread = new Thread(task, "tailrace-duckdb-watchdog");
        thread.setDaemon(true);
        return thread;
    });

    private final AtomicBoolean started = new AtomicBoolean();
    private final AtomicInteger untimedWaits = new AtomicInteger();

    /** The timer's own. */
    private long silentTicks;

    private volatile boolean advanced;
    private volatile @Nullable String checkpoint;
    private volatile boolean hasBackgroundThreads;
    private volatile @Nullable Query query;
    private volatile @Nullable Duration stallTimeout;

    /** One thread's call into DuckDB. */
    final class Call implements AutoCloseable {
        private final long thread = Thread.currentThread().getId();
        private final BooleanSupplier waitsForRows;
        private final Runnable interrupt;

        private Call(BooleanSupplier waitsForRows, Runnable interrupt) {
            this.waitsForRows = waitsForRows;
            this.interrupt = interrupt;
        }

        @Override
        public void close() {
            calls.remove(this);
            callEvents.incrementAndGet();
        }
    }

    void start() {
        long millis = StallDetector.TICK.toMillis();
        if (started.compareAndSet(false, true)) {
            var unused = timer.scheduleWithFixedDelay(this::tick, millis, millis, MILLISECONDS);
        }
    }

    void requireProgress(String checkpoint) {
        this.checkpoint = checkpoint;
        start();
    }

    <T> T untimed(Callable<T> wait) throws Exception {
        untimedWaits.incrementAndGet();
        try {
            return wait.call();
        } finally {
            advanced = true;
            untimedWaits.decrementAndGet();
        }
    }

    /** @param waitsForRows whether DuckDB waits for a registered reader, which is for the exchange to time */
    Call enter(BooleanSupplier waitsForRows, Runnable interrupt) {
        Call call = new Call(waitsForRows, interrupt);
        callEvents.incrementAndGet();
        calls.add(call);
        return call;
    }

    /** For a call that reads no rows and cannot be interrupted. */
    Call enter() {
        return enter(() -> false, () -> {});
    }

    void reportTo(Query query) {
        this.query = query;
    }

    void stallTimeout(Duration timeout) {
        stallTimeout = timeout;
    }

    void threads(int threads) {
        hasBackgroundThreads = threads > 1;
    }

    void reportProgress() {
        if (!advanced) {
            advanced = true;
        }
        Query watched = query;
        if (watched != null) {
            watched.reportProgress();
        }
    }

    /** The timer would drop a task that throws, in silence, and a stall would then last forever. */
    private void tick() {
        try {
            watch();
        } catch (RuntimeException | Error e) {
            cancel(JobErrors.explain(e));
        }
    }

    private void watch() {
        Set<Long> callers = calls.stream()
                .filter(call -> !call.waitsForRows.getAsBoolean())
                .map(call -> call.thread)
                .collect(toSet());
        if (!callers.isEmpty()) {
            reportProgress();
        }
        Duration timeout = stallTimeout;
        if (timeout != null) {
            String files = "the job's files and --temp";
            check(allThreads.tick(callers, callEvents.get()), timeout, "DuckDB", files);
            check(
                    backgroundThreads.tick(hasBackgroundThreads ? callers : Set.of(), callEvents.get()),
                    timeout.multipliedBy(BUSY_WAIT_TIMEOUTS),
                    "DuckDB",
                    files);
            if (checkpoint != null) {
                check(tickSilence(), timeout, "A worker", "the checkpoint " + checkpoint + ", " + files);
            }
        }
    }

    /** Returns how long the worker has reported nothing. */
    private Duration tickSilence() {
        if (untimedWaits.get() > 0 || advanced) {
            advanced = false;
            silentTicks = 0;
        } else {
            silentTicks++;
        }
        return StallDetector.TICK.multipliedBy(silentTicks);
    }

    private void check(Duration idle, Duration limit, String who, String places) {
        if (idle.compareTo(limit) >= 0) {
            String seconds =
                    BigDecimal.valueOf(limit.toMillis(), 3).stripTrailingZeros().toPlainString();
            cancel(JobException.failed(who + " made no progress for " + seconds + " s: check that " + places
                    + " can be reached, or raise --stall-timeout."));
        }
    }

    CompletableFuture<JobException> cancelled() {
        return cancelled;
    }

    void cancel(JobException cause) {
        if (cancelled.complete(cause)) {
            try {
                // An interrupt that lands just before a statement starts is lost, so it is repeated.
                var unused = timer.scheduleWithFixedDelay(this::interruptCalls, 0, INTERRUPT_MILLIS, MILLISECONDS);
            } catch (RejectedExecutionException closed) {
                // Nothing is running.
            }
        }
    }

    private void interruptCalls() {
        for (Call call : calls) {
            try {
                call.interrupt.run();
            } catch (RuntimeException | Error e) {
                // The job has its error already. The other calls must still end, and this one is tried again.
            }
        }
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }
}
