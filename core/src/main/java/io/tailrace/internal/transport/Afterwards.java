package io.tailrace.internal.transport;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * What a state machine decides under its lock and does after it: flushing routes and waking waiters. Both may run other
 * state machines or the user's callbacks on this thread, so neither may happen under a lock. One thread uses it, once.
 */
public final class Afterwards {
    private @Nullable Set<Route> routes;
    private @Nullable List<Runnable> actions;

    public void flush(Route route) {
        if (routes == null) {
            routes = new LinkedHashSet<>(4);
        }
        routes.add(route);
    }

    public void wake(CompletableFuture<Void> waiter) {
        then(() -> waiter.complete(null));
    }

    public void then(Runnable action) {
        if (actions == null) {
            actions = new ArrayList<>(4);
        }
        actions.add(action);
    }

    /** Call with no lock held. */
    public void run() {
        if (routes != null) {
            routes.forEach(Route::flush);
        }
        if (actions != null) {
            actions.forEach(Runnable::run);
        }
    }
}
