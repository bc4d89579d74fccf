package io.tailrace;

import io.tailrace.profile.Statistics;

/**
 * One destination of an exchange: a bounded buffer that its drivers read through their sources. Thread-safe. Only Tailrace
 * implements it, and later releases may add methods.
 */
public sealed interface Receiver extends AutoCloseable permits NodeReceiver {
    /** The source of that driver, the same on every call. */
    Source source(int driver);

    /** The statistics that have arrived since the last call, to add up or to report to the next sink. */
    Statistics takeStatistics();

    /** Closes every source, which is no error. Batches that were taken are still their takers' to close. */
    @Override
    void close();
}
