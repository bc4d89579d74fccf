package io.tailrace.jobs.internal.worker;

/** Work for one thread. */
@FunctionalInterface
public interface Task {
    void run() throws Exception;
}
