package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Schema;

/** Tasks that do the same work on different rows. Several may run at once in one process. */
public interface TaskStage {
    /** No other stage of the job has it. */
    String name();

    /** The numbers of the stages that it reads. */
    List<Integer> inputs();

    /** How its rows are stored. By default they are the pieces of files. */
    default Rows rows() {
        return PieceRows.ROWS;
    }

    /** At least one task. They may depend on the plan and on these outputs, and on nothing else. */
    List<Range> tasks(List<StoredStage> inputs) throws IOException;

    /** How many of its tasks fit this process at once. */
    int slots();

    /** How many bytes of input files the task will report as read, unless it announces them itself. */
    default long inputBytes(Range task) {
        return 0;
    }

    /** Writes the task's rows or pieces. The caller commits them. */
    void run(TaskAttempt attempt) throws Exception;

    /** Whether the plan must be given up, now that this stage's size is known. */
    default boolean isOversized(StoredStage output) {
        return false;
    }

    /** What a stage's exchange holds. The order is empty unless each task writes in it and readers merge. */
    record Rows(Schema schema, Partitioning partitioning, int partitions, List<SortKey> order) {}

    /**
     * One task's part of its stage's input. It travels as JSON.
     *
     * @param from the first of its partitions, splits or files, which end before {@code to}
     * @param firstOutput the first of the input's tasks that it reads, which end before {@code endOutput}
     * @param firstRow where its rows start among those of all the tasks, for a stage that needs to know
     */
    record Range(int from, int to, int firstOutput, int endOutput, long firstRow) {
        public static Range of(int from, int to) {
            return new Range(from, to, 0, 0, 0);
        }
    }
}
