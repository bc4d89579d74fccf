package io.tailrace.cli.internal;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;

/** Turns Ctrl-C and SIGTERM into an interrupt, and holds the JVM's exit until the command has cleaned up. */
public final class SignalHandler {
    /** A job returns sooner than this, even if its workers are stuck. */
    private static final long MAX_CLEAN_UP_SECONDS = 9;

    private SignalHandler() {}

    public static int during(IntSupplier command) {
        Thread running = Thread.currentThread();
        CompletableFuture<Integer> status = new CompletableFuture<>();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            if (!status.isDone()) {
                running.interrupt();
                // A signal that came too late to stop the commit must not make the job look failed.
                if (status.completeOnTimeout(1, MAX_CLEAN_UP_SECONDS, TimeUnit.SECONDS)
                                .join()
                        == 0) {
                    Runtime.getRuntime().halt(0);
                }
            }
        }));
        try {
            status.complete(command.getAsInt());
        } finally {
            status.complete(1);
        }
        return status.join();
    }
}
