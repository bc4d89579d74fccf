package io.tailrace.jobs.internal.shuffle;

import java.util.ArrayList;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import java.util.Collections;
import io.tailrace.jobs.internal.spill.ExternalSorter;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.FieldVector;
import java.io.IOException;
import java.util.stream.IntStream;
import org.apache.arrow.vector.IntVector;
import java.util.List;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.stored.PartitionSizes;
import io.tailrace.jobs.internal.arrow.ReaderSlicer;
import io.tailrace.jobs.internal.checkpoint.ResultPieces;
import io.tailrace.jobs.internal.input.ScanFootprint;
import org.apache.arrow.vector.types.pojo.Schema;
import io.tailrace.spec.SortKey;
import io.tailrace.jobs.internal.checkpoint.StoredStage;
import java.util.stream.Stream;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.checkpoint.TaskAttempt;
import io.tailrace.stored.TaskOutput;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.checkpoint.TaskStage;
import org.apache.arrow.vector.VectorSchemaRoot;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;

/**
 * Encodes a shuffle's stored partitions as pieces of its files. Small partitions share a task. A large one is split by
 * the tasks that wrote it, which is sound because a file's rows have no order, and its pieces are joined afterwards.
 */
final class ShuffleWriteStage implements TaskStage {
    /** A task's loss should cost little even if its files are tiny. */
    private static final int MAX_FILES_PER_TASK = 128;

    /** If an output has less of each partition, one read for all the partitions is cheaper than one for each. */
    private static final long MIN_SEPARATE_READ_BYTES = 256 << 10;

    private final Worker worker;
    private final WorkerContext context;
    private final Schema schema;
    private final ScanFootprint footprint;
    private final ResultPieces pieces;
    private final long taskBytes;
    private final int slots;

    ShuffleWriteStage(Worker worker, TableScan scan, ResultPieces pieces, long taskBytes, int maxSlots) {
        this.worker = worker;
        this.context = worker.context();
        this.schema = scan.rowSchema().schema();
        this.footprint = scan.footprint();
        this.pieces = pieces;
        this.taskBytes = taskBytes;
        slots = (int) Math.max(1, Math.min(maxSlots, context.resources().duckDbBytes() / 2 / footprint.writerBytes()));
        context.duckDb().useThreads(1);
    }

    @Override
    public String name() { return "write"; }

    @Override
    public List<Integer> inputs() { return List.of(0); }

    @Override
    public int slots() { return slots; }

    @Override
    public List<Range> tasks(List<StoredStage> inputs) throws IOException {
        StoredStage input = inputs.get(0);
        PartitionSizes sizes = input.sizes();
        long bytes = TaskSizes.readerBytes(taskBytes, inputs);
        int outputs = input.outputs().size();
        List<Range> runs = TaskSizes.runs(input.exchange().partitions(), file -> Math.max(1 + bytes / MAX_FILES_PER_TASK, sizes.bytes(file, file + 1)), bytes);
        // No run joins such a partition to another.
        List<Integer> large = runs.stream().filter(run -> run.to() == run.from() + 1 && sizes.bytes(run.from(), run.to()) > 2 * bytes).map(Range::from).toList();
        List<long[]> byOutput = large.isEmpty() ? List.of() : input.sizesByOutput(input.outputs(), large.get(0), large.get(large.size() - 1) + 1, own -> large.stream().mapToLong(file -> own.rows(file, file + 1) == 0 ? 0 : Math.max(1, own.bytes(file, file + 1))).toArray());
        List<Range> tasks = new ArrayList<>();
        for (Range run : runs) {
            int place = Collections.binarySearch(large, run.from());
            List<Range> shares = place < 0 ? List.of(Range.of(0, outputs)) : TaskSizes.runs(outputs, output -> byOutput.get(output)[place], bytes);
            shares.forEach(share -> tasks.add(new Range(run.from(), run.to(), share.from(), share.to(), 0)));
        }
        return tasks;
    }

    @Override
    public void run(TaskAttempt attempt) throws Exception {
        StoredStage input = attempt.inputs().get(0);
        Range range = attempt.range();
        List<TaskOutput> outputs = input.outputs().subList(range.firstOutput(), range.endOutput());
        PartFileWriter parts = pieces.open(attempt, slots);
        int files = range.to() - range.from();
        if (files == 1 || taskBytes / files / outputs.size() >= MIN_SEPARATE_READ_BYTES) {
            for (int file = range.from(); file < range.to(); file++) {
                write(parts, file, attempt.read(input, outputs, file, file + 1));
            }
        } else {
            writeGrouped(attempt, input, outputs, parts);
        }
    }

    private void write(PartFileWriter parts, int partition, ArrowReader rows) throws IOException {
        parts.write(pieces.files() == 1 ? 0 : partition, rows);
    }

    /** Reads all the partitions at once, which come output by output, and sorts the rows by their partition's number. */
    private void writeGrouped(TaskAttempt attempt, StoredStage input, List<TaskOutput> outputs, PartFileWriter parts) throws Exception {
        int from = attempt.range().from();
        int to = attempt.range().to();
        List<long[]> counts = input.sizesByOutput(outputs, from, to, sizes -> IntStream.range(from, to).mapToLong(file -> sizes.rows(file, file + 1)).toArray());
        String name = "partition " + LockedFolder.newId();
        Field field = Field.notNullable(name, new ArrowType.Int(Integer.SIZE, true));
        Schema numbered = new Schema(Stream.concat(schema.getFields().stream(), Stream.of(field)).toList());
        ExternalSorter.Budget budget = new ExternalSorter.Budget(context.resources().duckDbBytes() / 4 / slots, footprint, 2 * slots);
        try (ExternalSorter sorter = new ExternalSorter(worker, numbered, List.of(SortKey.ascending(name)), budget, Long.MAX_VALUE)) {
            try (ArrowReader rows = attempt.read(input, outputs, from, to); IntVector numbers = new IntVector(field, context.allocator())) {
                int cell = -1;
                long left = 0;
                while (rows.loadNextBatch()) {
                    VectorSchemaRoot batch = rows.getVectorSchemaRoot();
                    numbers.allocateNew(batch.getRowCount());
                    for (int row = 0; row < batch.getRowCount(); row++, left--) {
                        while (left == 0) {
                            cell++;
                            left = counts.get(cell / (to - from))[cell % (to - from)];
                        }
                        numbers.set(row, cell % (to - from));
                    }
                    numbers.setValueCount(batch.getRowCount());
                    List<FieldVector> vectors = new ArrayList<>(batch.getFieldVectors());
                    vectors.add(numbers);
                    sorter.add(new VectorSchemaRoot(vectors.stream().map(FieldVector::getField).toList(), vectors, batch.getRowCount()), rows);
                }
            }
            sorter.drain(sorted -> {
                ReaderSlicer slicer = new ReaderSlicer(sorted, numbered, context.allocator(), () -> new IllegalStateException("A stored partition has fewer rows than its index."));
                for (int file = from; file < to; file++) {
                    int place = file - from;
                    write(parts, file, slicer.next(counts.stream().mapToLong(rows -> rows[place]).sum()));
                }
            });
        }
    }
}
