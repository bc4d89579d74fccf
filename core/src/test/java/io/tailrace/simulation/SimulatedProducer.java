package io.tailrace.simulation;

import io.tailrace.Sink;
import io.tailrace.data.Batch;
import io.tailrace.profile.Statistics;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.BufferAllocator;

/** Writes a few batches and finishes or, if it is told to be faulty, closes its sink without finishing. */
final class SimulatedProducer extends SimulatedDriver {
    private final RowOracle model;
    private final int sender;
    private final Sink sink;
    private final BufferAllocator allocator;
    private final boolean faulty;

    private int batchesLeft;
    private boolean wroteRows;
    private Batch offered;
    private CompletableFuture<Void> finished;

    SimulatedProducer(
            EventSimulator simulator,
            RowOracle model,
            int sender,
            Sink sink,
            BufferAllocator allocator,
            boolean faulty) {
        super(simulator);
        this.model = model;
        this.sender = sender;
        this.sink = sink;
        this.allocator = allocator;
        this.faulty = faulty;
        batchesLeft = simulator.random.nextInt(simulator.random.nextInt(4) == 0 ? 16 : 5);
    }

    @Override
    void step() {
        Random random = simulator.random;
        if (offered == null && batchesLeft > 0 && (sink.wantsInput() || random.nextBoolean())) {
            batchesLeft--;
            offered =
                    model.write(sender, !wroteRows, random.nextInt(random.nextBoolean() ? 5 : 120), random, allocator);
            wroteRows |= offered.rowCount() > 0;
        }
        if (offered != null) {
            offer(random);
        } else if (faulty || finished != null) {
            end();
        } else {
            batchesLeft = 0;
            sink.report(new Statistics(1, 0, 0, 0, 0));
            model.sinkFinished();
            finished = sink.finishAsync();
            when(finished);
        }
    }

    private void offer(Random random) {
        if (sink.offer(offered)) {
            offered = null;
            if (random.nextInt(6) == 0) {
                sink.flush();
            }
            again();
        } else {
            when(sink.ready());
        }
    }

    @Override
    void release() {
        if (offered != null) {
            offered.close();
        }
        sink.close();
    }
}
