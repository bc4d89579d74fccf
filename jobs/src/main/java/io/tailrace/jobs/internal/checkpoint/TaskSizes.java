package io.tailrace.jobs.internal.checkpoint;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;

/** How much a task takes on: enough to be worth its start, and little enough that its loss costs seconds. */
public final class TaskSizes {
    /** Replaces the size that is chosen from the input's, so that tests can cut a small one into many tasks. */
    public static final String TASK_BYTES_PROPERTY = "tailrace.checkpoint.taskBytes";

    /** Each task of a stage reads from each of the stage before, so requests grow with the square of this. */
    public static final int MAX_TASKS = 2048;

    /** A SQL scan's task is so many times larger: it reads only some columns, and is much quicker than a join or a sort. */
    public static final int SCAN_FACTOR = 4;

    private static final int WANTED_TASKS = 64;
    private static final long MIN_TASK_BYTES = 8 << 20;
    private static final long MAX_TASK_BYTES = 256 << 20;

    /** A smaller read is not worth its request. */
    private static final long MIN_READ_BYTES = 16 << 10;

    /** With fewer outputs than this to read, a task has the size that was chosen, however small. */
    private static final int MIN_READS_PER_TASK = 16;

    private TaskSizes() {}

    /** The size in memory of one task's rows, in a job with so much input. It is part of the plan. */
    public static long taskBytes(long inputBytes, WorkerContext context) throws Exception {
        return context.journal().settle("task size", Long.class, () -> choose(inputBytes));
    }

    private static long choose(long inputBytes) {
        long chosen = Math.max(MIN_TASK_BYTES, Math.min(MAX_TASK_BYTES, inputBytes / WANTED_TASKS));
        return Math.max(1 + inputBytes / MAX_TASKS, Long.getLong(TASK_BYTES_PROPERTY, chosen));
    }

    /** About how much of one table a worker's SQL tasks scan at once, in a job with so much input. */
    public static long scannedAtOnce(long inputBytes, WorkerContext context) {
        return SCAN_FACTOR * choose(inputBytes) * context.resources().threads();
    }

    /** The size of a task that reads these outputs. */
    public static long readerBytes(long taskBytes, List<StoredStage> inputs) {
        long bytes = inputs.stream().mapToLong(StoredStage::bytes).sum();
        long outputs =
                inputs.stream().mapToLong(input -> input.outputs().size()).sum();
        return Math.max(
                taskBytes,
                Math.max(bytes / MAX_TASKS, outputs * Math.min(MIN_READ_BYTES, taskBytes / MIN_READS_PER_TASK)));
    }

    /** How many tasks so many bytes make. */
    public static int count(long bytes, long taskBytes) {
        return (int) Math.max(1, Math.min(MAX_TASKS, (bytes - 1) / taskBytes + 1));
    }

    /** Joins neighbouring items into runs, each as near to the size as they allow. With no items, there is one empty run. */
    public static List<TaskStage.Range> runs(int items, IntToLongFunction bytes, long taskBytes) {
        List<TaskStage.Range> runs = new ArrayList<>();
        int from = 0;
        long held = 0;
        for (int item = 0; item < items; item++) {
            long next = bytes.applyAsLong(item);
            if (held > 0 && next > 0 && held + next / 2 > taskBytes) {
                runs.add(TaskStage.Range.of(from, item));
                from = item;
                held = 0;
            }
            held += next;
        }
        runs.add(TaskStage.Range.of(from, items));
        return runs;
    }

    /** The size in memory of a table's rows, as far as it is known. */
    public static long bytesOf(TableScan scan) {
        return scan.splits().stream().mapToLong(Split::uncompressedBytes).sum();
    }

    /** Makes sure that this process has cut the table as the one that planned the job did. */
    public static void expectSplits(InputTable table, TableScan scan, WorkerContext context) throws Exception {
        context.journal().expect("the input", table.identity());
        context.journal()
                .expect(
                        "the input's splits",
                        scan.splits().stream()
                                .map(split -> List.of(
                                                split.firstRow(),
                                                split.rows(),
                                                split.offset(),
                                                split.bytes(),
                                                split.uncompressedBytes())
                                        .toString())
                                .collect(joining()));
    }
}
