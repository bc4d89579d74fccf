package io.tailrace.jobs.internal;

/** Work for one thread. */
@FunctionalInterface
public interface Task {
    void run() throws Exception;
}
