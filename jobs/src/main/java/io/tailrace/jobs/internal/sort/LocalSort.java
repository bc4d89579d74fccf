package io.tailrace.jobs.internal.sort;

import io.tailrace.RangeSampler;
import io.tailrace.spec.Exchange;
import java.io.IOException;
import java.util.function.LongSupplier;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Sorts rows on one worker, spilling what does not fit its memory. */
interface LocalSort {
    /** What is done with the sorted rows. */
    @FunctionalInterface
    interface Outlet {
        /**
         * Borrows the rows until it returns.
         *
         * @param count how many rows went into the sort; for {@link #sortRange}, it is known once a batch has been loaded
         */
        void accept(ArrowReader sorted, LongSupplier count) throws Exception;
    }

    /** Shows the sampler the keys of this worker's share of the input. */
    void sample(RangeSampler sampler) throws IOException;

    /** Sorts this worker's share of the input. Rows after the first {@code wanted} may be left out. */
    void sortShare(long wanted, Outlet outlet) throws Exception;

    /** A collective step: sends this worker's share through the exchange, and sorts what the worker receives. */
    void sortRange(Exchange ranges, Outlet outlet) throws Exception;
}
