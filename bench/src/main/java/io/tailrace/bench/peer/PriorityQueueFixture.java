package io.tailrace.bench.peer;

import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.RowChecksum;
import io.tailrace.bench.input.Input;
import io.tailrace.bench.input.Workload;
import java.util.Iterator;
import java.util.PriorityQueue;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** The usual merge: a heap of cursors that cache their keys, and {@code copyFromSafe} into vectors that are reused. */
public final class PriorityQueueFixture implements Fixture {
    private final Input input;
    private final VectorSchemaRoot merged;

    public PriorityQueueFixture(Input input) {
        this.input = input;
        merged = VectorSchemaRoot.create(input.schema(), input.allocator());
    }

    @Override
    public void run(Round round) {
        for (int pass = 0; pass < round.passes(); pass++) {
            PriorityQueue<Cursor> heap = new PriorityQueue<>();
            for (int run = 0; run < Workload.SORTED_RUNS; run++) {
                Cursor cursor =
                        new Cursor(run, input.share(run, Workload.SORTED_RUNS).iterator());
                if (cursor.advance()) {
                    heap.add(cursor);
                }
            }
            RowChecksum tally = round.newTally();
            while (!heap.isEmpty()) {
                merged.setRowCount(fill(heap, merged.getFieldVectors().toArray(FieldVector[]::new)));
                tally.addSorted(merged);
            }
        }
    }

    private static int fill(PriorityQueue<Cursor> heap, FieldVector[] targets) {
        int row = 0;
        for (; row < Workload.BATCH_ROWS && !heap.isEmpty(); row++) {
            Cursor least = heap.remove();
            for (int column = 0; column < targets.length; column++) {
                targets[column].copyFromSafe(least.row, row, least.columns[column]);
            }
            if (least.advance()) {
                heap.add(least);
            }
        }
        return row;
    }

    private static final class Cursor implements Comparable<Cursor> {
        private final int run;
        private final Iterator<VectorSchemaRoot> batches;
        private FieldVector[] columns = {};
        private int rows;
        private int row;
        private long key;

        Cursor(int run, Iterator<VectorSchemaRoot> batches) {
            this.run = run;
            this.batches = batches;
        }

        boolean advance() {
            if (++row >= rows) {
                if (!batches.hasNext()) {
                    return false;
                }
                VectorSchemaRoot batch = batches.next();
                columns = batch.getFieldVectors().toArray(FieldVector[]::new);
                rows = batch.getRowCount();
                row = 0;
            }
            key = ((BigIntVector) columns[0]).get(row);
            return true;
        }

        @Override
        public int compareTo(Cursor other) {
            return key != other.key ? Long.compare(key, other.key) : Integer.compare(run, other.run);
        }
    }
}
