package io.tailrace.pipeline;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;

/**
 * Runs a chain of operators a slice at a time, and accounts for its time.
 *
 * <pre>
 * QUEUED -> WORKING -> ENDED
 *   ^ ^------'  |
 *   '---- BLOCKED or STARVED
 * </pre>
 *
 * <p>It is in the executor's queue exactly when it is QUEUED. A wake-up that comes while it is WORKING is kept, and turns
 * its next wait into a return to the queue, so none is lost.
 */
final class Driver implements Runnable {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    private enum State {
        NEW,
        QUEUED,
        WORKING,
        BLOCKED,
        STARVED,
        ENDED
    }

    private final PlanExecution run;
    private final OperatorChain chain;
    private final LongConsumer onSliceEnd;
    private final Runnable waker = this::wake;
    private final CompletableFuture<Void> ended = new CompletableFuture<>();

    @GuardedBy("this")
    private final long[] nanosInState = new long[State.values().length];

    @GuardedBy("this")
    private State state = State.NEW;

    @GuardedBy("this")
    private long sinceNanos;

    @GuardedBy("this")
    private boolean woken;

    private volatile boolean shortCircuited;

    /** {@code onSliceEnd} gets the CPU time of each slice. */
    Driver(PlanExecution run, OperatorChain chain, LongConsumer onSliceEnd) {
        this.run = run;
        this.chain = chain;
        this.onSliceEnd = onSliceEnd;
    }

    void start() {
        enter(State.QUEUED);
        run.executor.enqueue(this);
    }

    /** Completes, on a thread of the executor, when the operators are closed. */
    CompletableFuture<Void> ended() {
        return ended;
    }

    void shortCircuit() {
        shortCircuited = true;
        wake();
    }

    void wake() {
        synchronized (this) {
            if (state != State.BLOCKED && state != State.STARVED) {
                woken = state == State.WORKING;
                return;
            }
            enter(State.QUEUED);
        }
        run.executor.enqueue(this);
    }

    @Override
    public void run() {
        enter(State.WORKING);
        State next;
        try {
            long cpuNanos = cpuNanos();
            next = work();
            onSliceEnd.accept(cpuNanos() - cpuNanos);
        } catch (Throwable e) {
            run.fail(e);
            next = State.ENDED;
        }
        if (next == State.ENDED) {
            chain.close(run::fail);
            enter(State.ENDED);
            ended.complete(null);
        } else if (leave(next) == State.QUEUED) {
            run.executor.enqueue(this);
        }
    }

    private State work() throws Exception {
        chain.checkAwaited();
        long deadline = System.nanoTime() + run.executor.sliceNanos();
        boolean moved = false;
        State next = State.ENDED;
        while (!chain.isFinished() && !shortCircuited && !run.isAborted()) {
            if (chain.step()) {
                moved = true;
            } else if (chain.await(waker)) {
                next = chain.waitsForOutput() ? State.BLOCKED : State.STARVED;
                break;
            }
            if (System.nanoTime() - deadline > 0) {
                next = State.QUEUED;
                break;
            }
        }
        if (moved) {
            run.query.reportProgress();
        }
        return next;
    }

    private synchronized State leave(State next) {
        enter(woken ? State.QUEUED : next);
        woken = false;
        return state;
    }

    @SuppressWarnings("EnumOrdinal") // The ordinals never leave this class.
    private synchronized void enter(State next) {
        long now = System.nanoTime();
        nanosInState[state.ordinal()] += now - sinceNanos;
        sinceNanos = now;
        state = next;
    }

    @SuppressWarnings("EnumOrdinal")
    synchronized DriverProfile profile(int instance, int driver) {
        return new DriverProfile(
                instance,
                driver,
                nanosInState[State.WORKING.ordinal()],
                nanosInState[State.BLOCKED.ordinal()],
                nanosInState[State.STARVED.ordinal()],
                nanosInState[State.QUEUED.ordinal()]);
    }

    private static long cpuNanos() {
        return THREADS.isCurrentThreadCpuTimeSupported() ? THREADS.getCurrentThreadCpuTime() : 0;
    }
}
