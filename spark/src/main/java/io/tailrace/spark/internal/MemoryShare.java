package io.tailrace.spark.internal;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import java.io.Serializable;
import java.util.Optional;

/**
 * What Spark has granted one task. A job's memory option is for a whole executor.
 *
 * @param tasks how many tasks may share the executor, this one included
 */
record MemoryShare(long grantedBytes, int tasks) implements Serializable {
    /** The task's part of what the job asks for, and no more than it was granted. */
    long budgetBytes(JobOptions requested) {
        long bytes = Math.min(requestedBytes(requested), grantedBytes);
        if (bytes < ExecutorMemoryGrant.MIN_BYTES) {
            throw JobException.refused("Each of an executor's slots needs " + (ExecutorMemoryGrant.MIN_BYTES >> 20)
                    + "M of memory: give --memory " + ((tasks * ExecutorMemoryGrant.MIN_BYTES) >> 20) + "M or more.");
        }
        return bytes;
    }

    /** A note for the user, if the job asks for more. */
    Optional<String> shortfall(JobOptions requested) {
        return requestedBytes(requested) > grantedBytes
                ? Optional.of("Spark granted " + ((grantedBytes * tasks) >> 20)
                        + "M outside an executor's heap, which is less than --memory: raise "
                        + ExecutorMemoryGrant.OVERHEAD + ".")
                : Optional.empty();
    }

    private long requestedBytes(JobOptions requested) {
        return requested.memoryBytes().orElse(grantedBytes * tasks) / tasks;
    }
}
