package io.tailrace.simulation;

import io.tailrace.error.ExchangeException;
import java.util.concurrent.CompletableFuture;

/** A simulated driver. It acts only when a future wakes it, so a lost wake-up leaves it waiting for good. */
abstract class Actor {
    final World world;
    final CompletableFuture<Void> ended = new CompletableFuture<>();

    private final long paceNanos;

    Actor(World world) {
        this.world = world;
        paceNanos = (10 * World.MICROSECOND) << world.random.nextInt(12);
    }

    /** Does one thing, and then calls {@link #again}, {@link #when} or {@link #end}. */
    abstract void step();

    /** Frees what it holds. */
    abstract void release();

    final void again() {
        world.after(world.jitter(paceNanos), () -> {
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
