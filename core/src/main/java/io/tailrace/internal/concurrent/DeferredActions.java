package io.tailrace.internal.concurrent;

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
public final class DeferredActions {
    /** A queue of outgoing messages. It is flushed once, however many were posted to it. */
    public interface Flushable {
        void flush();
    }

    private @Nullable Set<Flushable> routes;
    private @Nullable List<Runnable> actions;
    private @Nullable Throwable failure;

    public void flush(Flushable route) {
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
            for (Flushable route : routes) {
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
