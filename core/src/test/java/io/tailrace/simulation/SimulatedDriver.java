package io.tailrace.simulation;

import io.tailrace.error.ExchangeException;
import java.util.concurrent.CompletableFuture;

/** A simulated driver. It acts only when a future wakes it, so a lost wake-up leaves it waiting for good. */
abstract class SimulatedDriver {
    final EventSimulator simulator;
    final CompletableFuture<Void> ended = new CompletableFuture<>();

    private final long paceNanos;

    SimulatedDriver(EventSimulator simulator) {
        this.simulator = simulator;
        paceNanos = (10 * EventSimulator.MICROSECOND) << simulator.random.nextInt(12);
    }

    /** Does one thing, and then calls {@link #again}, {@link #when} or {@link #end}. */
    abstract void step();

    /** Frees what it holds. */
    abstract void release();

    final void again() {
        simulator.after(simulator.jitter(paceNanos), () -> {
            try {
                step();
            } catch (ExchangeException e) {
                end();
            }
        });
    }

    final void when(CompletableFuture<?> future) {
        var unused = future.whenComplete((result, failure) -> again());
    }

    final void end() {
        release();
        ended.complete(null);
    }
}
