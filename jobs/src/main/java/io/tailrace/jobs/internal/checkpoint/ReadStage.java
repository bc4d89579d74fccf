package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.SplitQueue;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayList;
import java.util.List;

/** Reads a table into a stored exchange. Each task has some neighbouring splits. */
public class ReadStage implements TaskStage {
    /** A split of an object is copied to the local disk. */
    private static final long MAX_JOINED_BYTES = 16 << 20;

    private final TableScan scan;
    private final List<Split> splits;
    private final Rows rows;
    private final long taskBytes;
    private final WorkerContext context;

    public ReadStage(TableScan scan, Rows rows, long taskBytes, WorkerContext context) {
        this.scan = scan;
        this.splits = scan.splits();
        this.rows = rows;
        this.taskBytes = taskBytes;
        this.context = context;
    }

    @Override
    public String name() {
        return "read";
    }

    @Override
    public List<Integer> inputs() {
        return List.of();
    }

    @Override
    public Rows rows() {
        return rows;
    }

    /** A split whose rows are not known counts as one row. */
    @Override
    public List<Range> tasks(List<StoredStage> inputs) {
        List<Range> tasks = new ArrayList<>();
        long firstRow = 0;
        for (Range run :
                TaskSizes.runs(splits.size(), split -> splits.get(split).uncompressedBytes(), taskBytes)) {
            tasks.add(new Range(run.from(), run.to(), 0, 0, firstRow));
            firstRow += splitsOf(run).stream()
                    .mapToLong(split -> Math.max(1, split.rows()))
                    .sum();
        }
        return tasks;
    }

    private List<Split> splitsOf(Range task) {
        return splits.subList(task.from(), task.to());
    }

    @Override
    public int slots() {
        return Math.min(
                context.resources().threads(),
                scan.footprint().maxReaders(context.resources().duckDbBytes()));
    }

    @Override
    public long inputBytes(Range task) {
        return splitsOf(task).stream().mapToLong(Split::bytes).sum();
    }

    @Override
    public void run(TaskAttempt attempt) throws Exception {
        read(attempt, attempt::write);
    }

    /** Gives the task's rows to the consumer. */
    protected final void read(TaskAttempt attempt, SplitQueue.BatchConsumer consumer) throws Exception {
        List<Split> own = splitsOf(attempt.range());
        long yielded = new SplitQueue(scan, Split.joined(own, MAX_JOINED_BYTES), context)
                .read(consumer)
                .rowsScanned();
        attempt.addRowsRead(
                Math.max(yielded, own.stream().mapToLong(scan::rowsIn).sum()));
    }
}
