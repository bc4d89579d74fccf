package io.tailrace.internal.transport;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Actions that a state machine collects under its lock and runs after releasing it: flushing routes and waking waiters.
 * Both may run other state machines or the user's callbacks on this thread, so neither may happen under a lock. One
 * thread uses it, once.
 */
public final class Afterwards {
    private @Nullable Set<Route> routes;
    private @Nullable List<Runnable> actions;
    private @Nullable Throwable failure;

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

    /** Call with no lock held. Everything runs even if some of it throws, and the first failure is then rethrown. */
    public void run() {
        if (routes != null) {
            for (Route route : routes) {
                attempt(route::flush);
            }
        }
        if (actions != null) {
            actions.forEach(this::attempt);
        }
        if (failure instanceof Error error) {
            throw error;
        } else if (failure != null) {
            throw (RuntimeException) failure;
        }
    }

    @SuppressWarnings("ReferenceEquality") // An exception cannot suppress itself.
    private void attempt(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException | Error e) {
            if (failure == null) {
                failure = e;
            } else if (failure != e) {
                failure.addSuppressed(e);
            }
        }
    }
}
