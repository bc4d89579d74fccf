package io.tailrace.pipeline;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One step of one driver. Its methods are called by one thread at a time, though not always the same one. They should not
 * wait for other operators or for the network: that is what {@link #ready()} is for. An exception fails the query.
 * Any method that a later release adds to an operator will have a default.
 */
public interface Operator extends AutoCloseable {
    /**
     * True when this operator will take and yield nothing more. If that is before its input has ended, everything
     * upstream is closed, across nodes, and this is no error.
     */
    boolean isFinished();

    /**
     * Asked when the driver can move no batch. The driver gives up its thread until one of its operators' futures
     * completes, so one that is already complete means "ask me again". One that fails, fails the query.
     *
     * @return null if this operator waits for nothing but the operators before and after it
     */
    default @Nullable CompletableFuture<?> ready() {
        return null;
    }

    /** Frees what this operator holds. It is called once, whether it finished, was short-circuited or failed. */
    @Override
    default void close() throws Exception {}

    /** Makes an operator for each driver, on a thread of the executor. */
    @FunctionalInterface
    interface Factory<T extends Operator> {
        T create(DriverContext context) throws Exception;
    }
}
