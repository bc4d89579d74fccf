package io.tailrace.jobs.internal.output.partition;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.Partitioner;
import io.tailrace.spec.PartitionFunction;
import io.tailrace.spec.Partitioning;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/**
 * Deals partition values to writers, with no sample and no agreement among the senders. A value starts at the writer
 * that its hash names, and moves on to the next each time that this sender has sent a chunk of it. So a small value
 * reaches one writer and gets one file, and a hot one is shared. Thread-safe.
 */
public final class ValueRouter implements PartitionFunction {
    private final Partitioner hasher;
    private final int[] targets;
    private final long chunkRows;

    @GuardedBy("this")
    private final ValueCounter sent = new ValueCounter();

    private ValueRouter(List<String> fields, List<Integer> targets, long chunkRows) {
        this.hasher = ValueCounter.hasher(fields);
        this.targets = targets.stream().mapToInt(Integer::intValue).toArray();
        this.chunkRows = chunkRows;
    }

    /**
     * A value is hot once it is half of a writer's fair share.
     *
     * @param targets each writer's partition in the exchange. Neighbours should be on different workers.
     * @param expectedRows about how many rows this worker sends
     */
    public static Partitioning sharingHotValues(List<String> fields, List<Integer> targets, long expectedRows) {
        long chunkRows = Math.max(ValueCounter.MIN_HOT_ROWS, expectedRows / 2 / targets.size());
        return Partitioning.custom("folders", new ValueRouter(fields, targets, chunkRows));
    }

    /** Each value reaches one writer, however hot. */
    public static Partitioning keepingValuesWhole(List<String> fields, List<Integer> targets) {
        return Partitioning.custom("whole folders", new ValueRouter(fields, targets, Long.MAX_VALUE));
    }

    @Override
    public void partition(VectorSchemaRoot batch, DictionaryProvider dictionaries, int partitions, int[] out) {
        int[] hashes = hasher.partition(batch, dictionaries);
        synchronized (this) {
            for (int row = 0; row < hashes.length; row++) {
                out[row] = targets[(int) ((hashes[row] + sent.add(hashes[row]) / chunkRows) % targets.length)];
            }
        }
    }
}
