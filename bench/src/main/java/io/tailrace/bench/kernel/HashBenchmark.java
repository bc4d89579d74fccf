package io.tailrace.bench.kernel;

import io.tailrace.bench.input.Workload;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.hash.ValueHasher;
import org.openjdk.jmh.annotations.Benchmark;

/** The 64-bit hash of each row's key, as runtime filters use it. It includes checking the batch. */
@SuppressWarnings("NullAway.Init")
public class HashBenchmark extends KernelBenchmark {
    private final long[] hashes = new long[Workload.BATCH_ROWS];
    private BatchView batch;
    private ColumnView[] keys;
    private ValueHasher hasher;

    @Override
    void prepare() {
        batch = new BatchView(layout);
        keys = new ColumnView[] {batch.column(workload.key())};
        hasher = new ValueHasher(layout);
    }

    @Benchmark
    public long[] hash() {
        batch.borrow(nextBatch(), NO_DICTIONARIES);
        hasher.hash(keys, null, 0, batch.rows, hashes);
        return hashes;
    }
}
