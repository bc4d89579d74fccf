package io.tailrace.pipeline;

import io.tailrace.RuntimeFilter;
import io.tailrace.data.Batch;

/** Adds the keys of the batches that pass through it to one part of a runtime filter. */
final class RuntimeFilterBuildOperator extends TransformOperator {
    private final RuntimeFilter.Part part;

    RuntimeFilterBuildOperator(RuntimeFilter.Part part) {
        this.part = part;
    }

    @Override
    Batch apply(Batch batch) {
        part.add(batch.root(), batch.dictionaries());
        return batch;
    }

    @Override
    public void finish() {
        part.finish();
        super.finish();
    }
}
