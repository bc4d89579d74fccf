package io.tailrace.jobs.internal.input.arrow;

import io.tailrace.data.Batch;
import io.tailrace.internal.gather.RowCopier;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Copies of a reader's rows, made by the exchange's kernels, which check the offsets and indexes that DuckDB would trust. */
final class ValidatingBatchCopier {
    private final ArrowReader rows;
    private final int maxRows;
    private final BufferAllocator allocator;
    private final RowCopier copier;
    private int position;
    private int end;

    ValidatingBatchCopier(ArrowReader rows, Schema schema, int maxRows, BufferAllocator allocator) {
        this.rows = rows;
        this.maxRows = maxRows;
        this.allocator = allocator;
        copier = copierOf(schema);
    }

    /** Refuses a schema that the kernels cannot carry. */
    static RowCopier copierOf(Schema schema) {
        try {
            return new RowCopier(schema, null);
        } catch (IllegalArgumentException e) {
            throw JobException.refused(JobErrors.reason(e) + ".", e);
        }
    }

    /** The caller owns the batch. Null at the end. */
    @Nullable
    Batch next() {
        try {
            while (position == end) {
                if (!rows.loadNextBatch()) {
                    return null;
                }
                position = 0;
                end = rows.getVectorSchemaRoot().getRowCount();
            }
            int from = position;
            position += Math.min(end - from, maxRows);
            return copier.copy(rows.getVectorSchemaRoot(), rows, null, from, position - from, allocator);
        } catch (IOException e) {
            throw JobErrors.explain(e);
        }
    }
}
