package io.tailrace.jobs.internal.shuffle;

import io.tailrace.jobs.internal.arrow.ReaderSlicer;
import io.tailrace.jobs.internal.checkpoint.ResultPieces;
import io.tailrace.jobs.internal.checkpoint.StoredStage;
import io.tailrace.jobs.internal.checkpoint.TaskAttempt;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.checkpoint.TaskStage;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.output.PartFileWriter;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.stored.PartitionSizes;
import io.tailrace.stored.TaskOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Encodes a shuffle's stored partitions as pieces of its files. Small partitions share a task. A large one is split by
 * the tasks that wrote it, which is sound because a file's rows have no order, and its pieces are joined afterwards.
 */
final class ShuffleWriteStage implements TaskStage {
    /** A task's loss should cost little even if its files are tiny. */
    private static final int MAX_FILES_PER_TASK = 128;

    /** If an output has less of each partition, one read for all the partitions is cheaper than one for each. */
    private static final long MIN_SEPARATE_READ_BYTES = 256 << 10;

    private final WorkerContext context;
    private final Schema schema;

    private final ResultPieces pieces;
    private final long taskBytes;
    private final int slots;

    ShuffleWriteStage(WorkerContext context, TableScan scan, ResultPieces pieces, long taskBytes, int maxSlots) {
        this.context = context;
        this.schema = scan.rowSchema().schema();

        this.pieces = pieces;
        this.taskBytes = taskBytes;
        slots = (int) Math.max(
                1,
                Math.min(
                        maxSlots,
                        context.resources().duckDbBytes() / 2 / scan.footprint().writerBytes()));
        context.duckDb().useThreads(1);
    }

    @Override
    public String name() {
        return "write";
    }

    @Override
    public List<Integer> inputs() {
        return List.of(0);
    }

    @Override
    public int slots() {
        return slots;
    }

    @Override
    public List<Range> tasks(List<StoredStage> inputs) throws IOException {
        StoredStage input = inputs.get(0);
        PartitionSizes sizes = input.sizes();
        long bytes = TaskSizes.readerBytes(taskBytes, inputs);
        int outputs = input.outputs().size();
        List<Range> runs = TaskSizes.runs(
                input.exchange().partitions(),
                file -> Math.max(1 + bytes / MAX_FILES_PER_TASK, sizes.bytes(file, file + 1)),
                bytes);
        // No run joins such a partition to another.
        List<Integer> large = runs.stream()
                .filter(run -> run.to() == run.from() + 1 && sizes.bytes(run.from(), run.to()) > 2 * bytes)
                .map(Range::from)
                .toList();
        List<long[]> byOutput = large.isEmpty()
                ? List.of()
                : input.sizesByOutput(
                        input.outputs(),
                        large.get(0),
                        large.get(large.size() - 1) + 1,
                        own -> large.stream()
                                .mapToLong(file ->
                                        own.rows(file, file + 1) == 0 ? 0 : Math.max(1, own.bytes(file, file + 1)))
                                .toArray());
        List<Range> tasks = new ArrayList<>();
        for (Range run : runs) {
            int place = Collections.binarySearch(large, run.from());
            List<Range> shares = place < 0
                    ? List.of(Range.of(0, outputs))
                    : TaskSizes.runs(outputs, output -> byOutput.get(output)[place], bytes);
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
            writeFromOneReader(attempt, input, outputs, parts);
        }
    }

    private void write(PartFileWriter parts, int partition, ArrowReader rows) throws IOException {
        parts.write(pieces.files() == 1 ? 0 : partition, rows);
    }

    private void writeFromOneReader(
            TaskAttempt attempt, StoredStage input, List<TaskOutput> outputs, PartFileWriter parts) throws IOException {
        int from = attempt.range().from();
        int to = attempt.range().to();
        PartitionSizes sizes = input.store().sizes(input.exchange(), outputs, from, to);
        try (ArrowReader rows = attempt.readByPartition(input, outputs, from, to)) {
            ReaderSlicer slicer = new ReaderSlicer(rows, schema, context.allocator(), ShuffleWriteStage::miscounted);
            for (int file = from; file < to; file++) {
                write(parts, file, slicer.next(sizes.rows(file, file + 1)));
            }
            if (slicer.hasRows()) {
                throw miscounted();
            }
        }
    }

    private static IllegalStateException miscounted() {
        return new IllegalStateException("A stored partition does not have the rows that its index counts.");
    }
}
