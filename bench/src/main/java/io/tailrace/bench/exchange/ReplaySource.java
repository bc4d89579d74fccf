package io.tailrace.bench.exchange;

import io.tailrace.bench.harness.Round;
import io.tailrace.data.Batch;
import io.tailrace.pipeline.SourceOperator;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.jspecify.annotations.Nullable;

/** Yields the same batches several times over, and keeps their memory, as every peer's sender does. */
final class ReplaySource implements SourceOperator {
    private final List<VectorSchemaRoot> batches;
    private final Round round;
    private long yielded;

    ReplaySource(List<VectorSchemaRoot> batches, Round round) {
        this.batches = batches;
        this.round = round;
    }

    @Override
    public @Nullable Batch poll() {
        if (isFinished()) {
            return null;
        }
        return lend(batches.get((int) (yielded++ % batches.size())));
    }

    /** A batch to give away, whose closing leaves the vectors as they are. */
    static Batch lend(VectorSchemaRoot kept) {
        return Batch.of(new VectorSchemaRoot(kept.getSchema(), kept.getFieldVectors(), kept.getRowCount()) {
            @Override
            public void close() {}
        });
    }

    @Override
    public boolean isFinished() {
        return yielded % batches.size() == 0 && !round.hasPass((int) (yielded / batches.size()));
    }
}
