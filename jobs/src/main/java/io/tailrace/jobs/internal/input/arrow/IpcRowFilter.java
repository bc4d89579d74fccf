package io.tailrace.jobs.internal.input.arrow;

import io.tailrace.data.Batch;
import io.tailrace.internal.gather.RowCopier;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Keeps the rows of a reader that meet a condition. DuckDB tests them, and the exchange's kernels copy them. */
final class IpcRowFilter extends ForwardingReader {
    private final ArrowReader source;

    /**
     * Takes ownership of the reader.
     *
     * @param source yields the columns of {@code kept}, and then those that the test reads
     * @param test yields a boolean for each row
     */
    IpcRowFilter(ArrowReader source, Schema kept, BatchQuery test, int maxRows, BufferAllocator allocator) {
        super(new BatchReader(kept, allocator, new Selector(source, kept, test, maxRows, allocator)::next), allocator);
        this.source = source;
    }

    @Override
    public long bytesRead() {
        return source.bytesRead();
    }

    @Override
    protected void release() {
        try {
            source.close();
        } catch (IOException e) {
            throw JobErrors.explain(e);
        }
    }

    private static final class Selector {
        private final ArrowReader source;
        private final int width;
        private final BatchQuery test;
        private final int maxRows;
        private final BufferAllocator allocator;
        private final RowCopier copier;
        private int position;
        private int end;

        Selector(ArrowReader source, Schema kept, BatchQuery test, int maxRows, BufferAllocator allocator) {
            this.source = source;
            this.test = test;
            this.maxRows = maxRows;
            this.allocator = allocator;
            width = kept.getFields().size();
            copier = ValidatingBatchCopier.copierOf(kept);
        }

        @Nullable
        Batch next() {
            try {
                while (true) {
                    while (position == end) {
                        if (!source.loadNextBatch()) {
                            return null;
                        }
                        position = 0;
                        end = source.getVectorSchemaRoot().getRowCount();
                    }
                    VectorSchemaRoot all = source.getVectorSchemaRoot();
                    int[] rows = matching(all.getFieldVectors()
                            .subList(width, all.getFieldVectors().size()));
                    if (rows.length > 0) {
                        VectorSchemaRoot kept = new VectorSchemaRoot(
                                all.getSchema().getFields().subList(0, width),
                                all.getFieldVectors().subList(0, width),
                                end);
                        return copier.copy(kept, source, rows, 0, rows.length, allocator);
                    }
                }
            } catch (IOException e) {
                throw JobErrors.explain(e);
            }
        }

        private int[] matching(List<FieldVector> tested) throws IOException {
            int from = position;
            position += Math.min(end - from, maxRows);
            try (BatchQuery.Result result = test.run(tested, source, from, position - from)) {
                BitVector matches = (BitVector) result.getVectorSchemaRoot().getVector(0);
                return IntStream.range(from, position)
                        .filter(row -> matches.get(row - from) == 1)
                        .toArray();
            }
        }
    }
}
