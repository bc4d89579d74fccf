package io.tailrace.internal.query;

import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * The completion of a sender or a receiver, which must be done before its member is.
 *
 * @param name such as "sender 0 of exchange 'orders'"
 * @param isDone true from the moment that its user can tell that it is done
 * @param done completes then or a little later, possibly on another thread
 */
public record EndpointCompletion(String name, BooleanSupplier isDone, CompletableFuture<Void> done) {}
