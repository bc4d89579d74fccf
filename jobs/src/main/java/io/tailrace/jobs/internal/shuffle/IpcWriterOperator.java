package io.tailrace.jobs.internal.shuffle;

import io.tailrace.data.Batch;
import io.tailrace.jobs.internal.arrow.IpcWriter;
import io.tailrace.pipeline.SinkOperator;

/** The end of a pipeline, which writes one Arrow part file. */
final class IpcWriterOperator implements SinkOperator {
    private final IpcWriter writer;
    private boolean finished;

    IpcWriterOperator(IpcWriter writer) {
        this.writer = writer;
    }

    @Override
    public void push(Batch batch) {
        try (batch) {
            writer.write(batch.root(), batch.dictionaries());
        }
    }

    @Override
    public void finish() {
        writer.finish();
        finished = true;
    }

    @Override
    public boolean isFinished() {
        return finished;
    }

    @Override
    public void close() {
        writer.close();
    }
}
