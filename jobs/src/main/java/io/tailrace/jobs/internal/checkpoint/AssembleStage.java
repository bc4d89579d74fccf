package io.tailrace.jobs.internal.checkpoint;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.output.PieceAssembler;
import io.tailrace.jobs.internal.output.PieceWriter;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Puts the result's files where they wait for the commit, by copying and joining the pieces that the stage before has
 * stored. That place belongs to one run, so no other reuses these tasks.
 */
final class AssembleStage implements TaskStage {
    private static final long TASK_BYTES = 128 << 20;

    /** What a file costs beside its bytes, for its sync or its requests. */
    private static final long BYTES_PER_FILE = 256 << 10;

    /** Each task that uploads has a budget for parts on the disk and the heap. */
    private static final int MAX_SLOTS = 4;

    private final Worker worker;
    private final OutputFolder destination;
    private final int input;

    @GuardedBy("this")
    private @Nullable Pieces latest;

    /** The files that a stage's pieces make. */
    record Pieces(StoredStage stage, List<PieceAssembler.Layout> files, String header) {
        static Pieces of(StoredStage stage, OutputFolder destination) {
            List<PieceWriter.Manifest> manifests =
                    stage.records().stream().map(TaskRecord::manifest).toList();
            return new Pieces(
                    stage,
                    PieceAssembler.layOut(destination, manifests),
                    manifests.get(0).header());
        }
    }

    AssembleStage(Worker worker, OutputFolder destination, int input) {
        this.worker = worker;
        this.destination = destination;
        this.input = input;
    }

    @Override
    public String name() {
        return "assemble the files";
    }

    @Override
    public List<Integer> inputs() {
        return List.of(input);
    }

    private synchronized Pieces piecesOf(StoredStage stage) {
        if (latest == null || !latest.stage().outputs().equals(stage.outputs())) {
            latest = Pieces.of(stage, destination);
        }
        return latest;
    }

    /** An output is read whole, so the files that start in one stay together. */
    @Override
    public List<Range> tasks(List<StoredStage> inputs) {
        List<PieceAssembler.Layout> files = piecesOf(inputs.get(0)).files();
        long[] bytes = new long[files.size()];
        for (int file = 0, first = 0; file < bytes.length; file++) {
            first = firstTask(files.get(file)) == firstTask(files.get(first)) ? first : file;
            bytes[first] += files.get(file).bytes() + BYTES_PER_FILE;
        }
        return TaskSizes.runs(bytes.length, file -> bytes[file], TASK_BYTES);
    }

    private static int firstTask(PieceAssembler.Layout file) {
        return file.pieces().get(0).task();
    }

    @Override
    public int slots() {
        return Math.min(MAX_SLOTS, worker.context().resources().threads());
    }

    @Override
    public void run(TaskAttempt attempt) throws IOException {
        StoredStage stage = attempt.inputs().get(0);
        Pieces pieces = piecesOf(stage);
        List<PieceAssembler.Layout> files =
                pieces.files().subList(attempt.range().from(), attempt.range().to());
        int[] tasks = files.stream()
                .flatMap(file -> file.pieces().stream())
                .mapToInt(PieceAssembler.Piece::task)
                .distinct()
                .sorted()
                .toArray();
        try (PieceAssembler assembler =
                PieceAssembler.joining(worker, destination, attempt.staging(), files, pieces.header())) {
            for (int task : tasks) {
                PieceRows.copy(
                        attempt.read(stage, List.of(stage.outputs().get(task)), 0, 1),
                        assembler.from(task),
                        worker.context()::keepAlive);
            }
            attempt.assembled(assembler.finish());
        }
    }
}
