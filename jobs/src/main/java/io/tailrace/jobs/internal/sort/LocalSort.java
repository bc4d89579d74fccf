package io.tailrace.jobs.internal.sort;

import java.util.function.LongSupplier;
import org.apache.arrow.vector.ipc.ArrowReader;

/** Sorts rows on one worker, spilling what does not fit its memory. */
interface LocalSort {
    /** Borrows a reader until it returns. */
    @FunctionalInterface
    interface RowConsumer {
        void accept(ArrowReader rows) throws Exception;
    }

    /** Borrows the sorted rows until it returns. */
    @FunctionalInterface
    interface SortedRowConsumer {
        /** The count is of the rows that went into the sort. For a range, it is known once a batch has been loaded. */
        void accept(ArrowReader sorted, LongSupplier count) throws Exception;
    }

    /** A collective step that sends this worker's share through the range exchange. */
    @FunctionalInterface
    interface RangeShuffle {
        /** Gives this worker's range to the consumer, which the profile names {@code stage}. */
        void run(String stage, RowConsumer consumer);
    }

    /** Sorts this worker's share of the input. Rows after the first {@code wanted} may be left out. */
    void sortShare(long wanted, SortedRowConsumer consumer) throws Exception;

    /** Runs the shuffle, and sorts the rows that this worker receives. */
    void sortRange(RangeShuffle shuffle, SortedRowConsumer consumer) throws Exception;
}
