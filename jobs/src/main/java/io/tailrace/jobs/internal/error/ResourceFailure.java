package io.tailrace.jobs.internal.error;

/** A library's error that may mean a lack of memory, spill space or file descriptors. */
public interface ResourceFailure {
    /** Whether it does, so that no statement or input is to blame. */
    boolean isResourceLimit();
}
