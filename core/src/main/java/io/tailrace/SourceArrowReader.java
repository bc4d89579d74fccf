package io.tailrace;

import io.tailrace.data.Batch;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.endpoint.BlockArrowReader;
import org.apache.arrow.memory.BufferAllocator;

/** A source as Arrow's blocking reader. */
final class SourceArrowReader extends BlockArrowReader {
    private final DriverSource source;

    SourceArrowReader(DriverSource source, BufferAllocator allocator, BlockLayout layout) {
        super(allocator, layout);
        this.source = source;
    }

    @Override
    protected boolean loadInto(Batch vectors) throws InterruptedException {
        while (source.poll(() -> vectors) == null) {
            if (source.isFinished()) {
                return false;
            }
            Waits.await(source.sharedReady());
        }
        return true;
    }

    @Override
    protected void closeReadSource() {
        source.close();
    }
}
