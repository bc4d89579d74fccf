package io.tailrace.jobs.internal.output.partition;

import io.tailrace.Partitioner;
import io.tailrace.RangeSampler;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.spec.SplitPoints;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Finds each worker's range for a sort by partition value and then by key. A hot value is cut by its keys, so its files
 * are in order from one worker to the next. Any other value is never cut. Not thread-safe.
 */
public final class ValueRangeSampler {
    private final Worker worker;
    private final Partitioner hasher;
    private final RangeSampler values;
    private final ValueCounter counter = new ValueCounter();
    private long rows;

    public ValueRangeSampler(Worker worker, Schema schema, List<String> fields) {
        this.worker = worker;
        hasher = ValueCounter.hasher(fields);
        values = RangeSampler.of(
                schema,
                fields.stream().map(SortKey::ascending).toList(),
                worker.context().workers());
    }

    /** Takes some rows of this worker's share. */
    public void add(VectorSchemaRoot batch, DictionaryProvider dictionaries) {
        values.add(batch, dictionaries);
        for (int hash : hasher.partition(batch, dictionaries)) {
            counter.add(hash);
        }
        rows += batch.getRowCount();
    }

    /** A collective step. The points are those of the whole order, with one range for each worker. */
    public Partitioning gather(SplitPoints byValueAndKey) throws Exception {
        Partitioner cut = Partitioner.range(byValueAndKey);
        Partitioner whole =
                Partitioner.range(values.gather(worker.query(), "values", RangeSampler.FrequentKeys.KEEP_TOGETHER));
        long hotRows =
                Math.max(ValueCounter.MIN_HOT_ROWS, rows / 2 / worker.context().workers());
        int[] hot = worker.collectives().allGather("hot", int[].class, () -> counter.moreFrequentThan(hotRows)).stream()
                .flatMapToInt(Arrays::stream)
                .sorted()
                .toArray();
        return Partitioning.custom("sorted folders", (batch, dictionaries, partitions, out) -> {
            int[] hashes = hasher.partition(batch, dictionaries);
            int[] ofKey = cut.partition(batch, dictionaries);
            int[] ofValue = whole.partition(batch, dictionaries);
            for (int row = 0; row < hashes.length; row++) {
                out[row] = Arrays.binarySearch(hot, hashes[row]) >= 0 ? ofKey[row] : ofValue[row];
            }
        });
    }
}
