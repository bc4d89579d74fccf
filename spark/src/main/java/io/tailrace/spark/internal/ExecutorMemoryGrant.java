package io.tailrace.spark.internal;

import io.tailrace.jobs.JobException;
import org.apache.spark.SparkConf;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;

/**
 * A worker's memory outside the heap. It is the sum of two shares: of the executor's overhead, less what the JVM needs,
 * and of Spark's off-heap pool. The second is acquired from Spark's memory manager, so that no other task is given it.
 */
final class ExecutorMemoryGrant extends MemoryConsumer implements AutoCloseable {
    static final String OVERHEAD = "spark.executor.memoryOverhead";
    static final String OVERHEAD_FACTOR = "spark.executor.memoryOverheadFactor";

    /** Classes, compiled code, stacks and Spark's own network buffers. */
    static final long JVM_BYTES = 256 << 20;

    static final long MIN_BYTES = 64 << 20;

    private final SparkConf conf;
    private final int workersOnExecutor;

    ExecutorMemoryGrant(TaskMemoryManager memory, SparkConf conf, int workersOnExecutor) {
        super(memory, MemoryMode.OFF_HEAP);
        this.conf = conf;
        this.workersOnExecutor = workersOnExecutor;
    }

    /** Call it once. */
    MemoryShare acquire() {
        long bytes = Math.max(0, overheadBytes() - JVM_BYTES) / workersOnExecutor;
        if (conf.getBoolean("spark.memory.offHeap.enabled", false)) {
            bytes += acquireMemory(conf.getSizeAsBytes("spark.memory.offHeap.size", "0") / workersOnExecutor);
        }
        if (bytes < MIN_BYTES) {
            throw JobException.refused("Spark grants each of an executor's " + workersOnExecutor + " workers "
                    + (bytes >> 20)
                    + "M outside the heap, but a worker needs " + (MIN_BYTES >> 20) + "M: set " + OVERHEAD + " to "
                    + ((JVM_BYTES + workersOnExecutor * MIN_BYTES) >> 20) + "m or more.");
        }
        return new MemoryShare(bytes, workersOnExecutor);
    }

    /** Computed as Spark's cluster managers compute it. */
    private long overheadBytes() {
        long byFactor = (long) (conf.getSizeAsMb("spark.executor.memory", "1g") * conf.getDouble(OVERHEAD_FACTOR, 0.1));
        long minimum = conf.getSizeAsMb("spark.executor.minMemoryOverhead", "384m");
        return conf.getSizeAsMb(OVERHEAD, String.valueOf(Math.max(byFactor, minimum))) << 20;
    }

    @Override
    public void close() {
        if (getUsed() > 0) {
            freeMemory(getUsed());
        }
    }

    /** A running worker's budget cannot shrink. */
    @Override
    public long spill(long bytes, MemoryConsumer other) {
        return 0;
    }
}
