package io.tailrace.bench.kernel;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockLimits;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.partition.BatchSplitter;
import io.tailrace.spec.Exchange;
import org.apache.arrow.memory.ArrowBuf;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;

/** Checking, hashing and gathering a batch into blocks for each lane, which are then dropped. */
@SuppressWarnings("NullAway.Init")
public class SplitBenchmark extends KernelBenchmark implements BatchSplitter.Target {
    @Param({"8", "256"})
    public int lanes;

    private BatchSplitter splitter;

    @Override
    void prepare() {
        Exchange exchange = exchange(lanes);
        long share = exchange.sinkBufferBytes() / 2 / lanes;
        BlockLimits limits =
                ExchangeKernels.limits(exchange, (int) Math.min(share, ExchangeKernels.frameBytes(exchange, layout)));
        splitter = new BatchSplitter(layout, limits, exchange.partitioning(), ExchangeKernels.lanes(exchange), this);
    }

    @Benchmark
    public boolean split() {
        splitter.begin(nextBatch(), NO_DICTIONARIES, null, 0);
        return splitter.advance();
    }

    @Override
    public ArrowBuf tryAllocate(int bytes) {
        return allocate(bytes);
    }

    @Override
    public void skipped(int lane, int rows) {
        throw new IllegalStateException("Every lane is wanted.");
    }

    @Override
    public void emit(int lane, Block block) {
        block.close();
    }
}
