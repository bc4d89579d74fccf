package io.tailrace.bench.kernel;

import io.tailrace.bench.input.Workload;
import io.tailrace.internal.column.RowHasher;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;

/** The 64-bit hash of each row's key, as runtime filters use it. It includes checking the batch. */
@SuppressWarnings("NullAway.Init")
public class HashBenchmark extends KernelBenchmark {
    private final long[] hashes = new long[Workload.BATCH_ROWS];
    private RowHasher hasher;

    @Override
    void prepare() {
        hasher = new RowHasher(layout, List.of(workload.key()));
    }

    @Benchmark
    public long[] hash() {
        hasher.hash(nextBatch(), NO_DICTIONARIES, hashes);
        return hashes;
    }
}
