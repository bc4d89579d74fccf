package io.tailrace.jobs.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Query;
import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One worker's side of the two-phase commit of a result, over the {@link CommitProtocol} of its destination. Each worker
 * makes its own files durable and then votes, and worker 0, the coordinator, publishes them once all have voted. Until a
 * worker votes no commit can happen, so any worker may then discard what is staged.
 */
public final class OutputCommitter implements ResultFiles, AutoCloseable {
    private enum State {
        WRITING,
        VOTED,
        ABANDONED
    }

    private final Worker worker;
    private final boolean coordinator;
    private final AtomicReference<State> state = new AtomicReference<>(State.WRITING);
    private volatile @Nullable CommitProtocol protocol;
    private volatile @Nullable OutputFolder destination;
    private volatile @Nullable PartFileWriter parts;
    private volatile int partitions;
    private volatile List<JobResult.Column> columns = List.of();
    private volatile List<WrittenFile> voted = List.of();
    private volatile List<WrittenFile> adopted = List.of();

    /** A place in which tasks put files for one commit. It travels as JSON. */
    public record Staging(String id, String prepared, boolean foldsCase) {}

    /** Some of a worker's files. They are gathered in pages, since a gathered value has a limit. */
    private record Page(List<WrittenFile> files, boolean more, int partitions) {}

    public OutputCommitter(Worker worker) {
        this.worker = worker;
        this.coordinator = worker.context().rank() == 0;
    }

    /** A collective step, which starts a result of {@code files} partitions, each written by some worker. */
    @Override
    public PartFileWriter begin(OutputFolder destination, RowSchema rowSchema, int files) throws Exception {
        return begin(destination, rowSchema, column -> column, files);
    }

    /** Like {@link #begin(OutputFolder, RowSchema, int)}, where a column's typed values may be in a hidden field. */
    public PartFileWriter begin(OutputFolder destination, RowSchema rowSchema, IntUnaryOperator valueField, int files)
            throws Exception {
        return beginWriting(destination, rowSchema, valueField, files, false);
    }

    /**
     * Starts a result of which each worker has a share, in no order. Each then writes the partition of its rank, as a
     * collective step: rows move between the workers if a folder or a stream needs them together.
     */
    @Override
    public PartFileWriter beginShares(OutputFolder destination, RowSchema rowSchema) throws Exception {
        int files = destination.isStream() ? 1 : worker.context().workers();
        return beginWriting(destination, rowSchema, column -> column, files, true);
    }

    /** Takes the place of {@link #begin} on a worker that writes no partition. */
    @Override
    public void beginWithoutRows(OutputFolder destination, int files) throws Exception {
        start(destination, files, () -> {});
    }

    private PartFileWriter beginWriting(
            OutputFolder destination, RowSchema rowSchema, IntUnaryOperator valueField, int files, boolean shares)
            throws Exception {
        describe(rowSchema);
        start(
                destination,
                files,
                () -> parts = new PartFileWriter(
                        worker, destination, requireNonNull(protocol), rowSchema, valueField, files, shares));
        return requireNonNull(parts);
    }

    private void start(OutputFolder output, int files, Task onceJoined) throws Exception {
        destination = output;
        partitions = files;
        String prepared = worker.collectives()
                .allGather("stage", String.class, () -> {
                    output.checkTakes(files);
                    try {
                        CommitProtocol chosen =
                                protocolOf(worker, output, worker.query().id());
                        protocol = chosen;
                        return coordinator ? chosen.prepare() : "";
                    } catch (IOException e) {
                        throw OutputFolder.unwritable(output.location(), e);
                    }
                })
                .get(0);
        worker.collectives().runOnAll("shared", () -> {
            try {
                requireNonNull(protocol).join(prepared);
                onceJoined.run();
            } catch (IOException e) {
                throw OutputFolder.unwritable(output.location(), e);
            }
        });
    }

    /** For a worker that is alone: starts a result whose files tasks write, and discards any that was started before. */
    public Staging stage(OutputFolder output) {
        cleanUp();
        adopted = List.of();
        destination = output;
        String id = LockedFolder.newId();
        try {
            CommitProtocol chosen = protocolOf(worker, output, id);
            protocol = chosen;
            String prepared = chosen.prepare();
            return new Staging(id, prepared, chosen.foldsCase());
        } catch (IOException e) {
            throw OutputFolder.unwritable(output.location(), e);
        }
    }

    /** Makes these the files to {@link #commit}, or else to discard. Tasks have made them durable, in the latest {@link #stage}. */
    public void adopt(List<WrittenFile> files) {
        adopted = List.copyOf(files);
    }

    CommitProtocol protocol() {
        return requireNonNull(protocol);
    }

    @Override
    public int ownFile() {
        return worker.context().rank();
    }

    static CommitProtocol protocolOf(Worker worker, OutputFolder output, String id) throws IOException {
        if (output.isStream()) {
            return new StreamCommit(output.output().stream().orElseThrow(), output);
        }
        return output.output().isFolder()
                ? new FolderCommit(worker, output, id)
                : new ObjectStoreCommit(worker, output, id);
    }

    /** Records the columns of a result, which {@link #begin} also does. */
    @Override
    public void describe(RowSchema rowSchema) {
        columns = columnsOf(rowSchema);
    }

    static List<JobResult.Column> columnsOf(RowSchema rowSchema) {
        return IntStream.range(0, rowSchema.names().size())
                .mapToObj(i -> new JobResult.Column(rowSchema.names().get(i), rowSchema.typeOf(i)))
                .toList();
    }

    /** The result's columns, if this worker knows them. */
    public List<JobResult.Column> columns() {
        return columns;
    }

    /** Whether the job has an output, as opposed to handing its rows to the caller. */
    public boolean hasBegun() {
        return destination != null;
    }

    /** A collective step, the job's last. Returns every worker's files. */
    public List<JobResult.Part> commit() throws Exception {
        OutputFolder output = destination;
        if (output == null) {
            worker.query().finish();
            return List.of();
        }
        worker.context().progress().enter("syncing");
        PartFileWriter writer = parts;
        List<WrittenFile> own;
        try {
            own = new ArrayList<>(requireNonNull(protocol).sync(writer == null ? List.of() : writer.written()));
            own.addAll(adopted);
        } catch (IOException e) {
            throw output.cannotWrite(e);
        }
        // The vote is a round of its own, so that a worker which finishes early is not in doubt while it waits.
        List<WrittenFile> all = gather(own, writer == null ? 0 : writer.partitionsWritten());
        List<JobResult.Part> result =
                all.stream().map(file -> file.partOf(output.output())).toList();
        worker.context().progress().enter("committing");
        if (!state.compareAndSet(State.WRITING, State.VOTED)) {
            throw JobException.failed("The job was abandoned before its commit.");
        }
        if (coordinator) {
            voted = all;
            voteAndPublish(output, all);
        } else {
            voteAndAwaitOutcome(output);
        }
        return result;
    }

    /** Every worker's files, in order of name. */
    private List<WrittenFile> gather(List<WrittenFile> own, int ownPartitions) throws Exception {
        Deque<WrittenFile> unsent = new ArrayDeque<>(own);
        Map<String, WrittenFile> all = new TreeMap<>();
        List<Page> pages;
        do {
            pages = worker.collectives().allGather("written", Page.class, () -> nextPage(unsent, ownPartitions));
            for (Page page : pages) {
                for (WrittenFile file : page.files()) {
                    if (all.put(file.name(), file) != null) {
                        throw new IllegalStateException(file.name() + " was written twice.");
                    }
                }
            }
        } while (pages.stream().anyMatch(Page::more));
        int written = pages.stream().mapToInt(Page::partitions).sum();
        if (written != partitions) {
            throw new IllegalStateException("The workers wrote " + written + " of " + partitions + " partitions.");
        }
        return List.copyOf(all.values());
    }

    private static Page nextPage(Deque<WrittenFile> unsent, int partitions) {
        List<WrittenFile> files = new ArrayList<>();
        // As JSON in UTF-8, a character takes up to three bytes.
        for (long chars = 0; !unsent.isEmpty() && chars < Query.MAX_GATHER_BYTES / 8; ) {
            files.add(unsent.getFirst());
            chars += unsent.remove().chars();
        }
        return new Page(files, !unsent.isEmpty(), partitions);
    }

    private void voteAndPublish(OutputFolder output, List<WrittenFile> all) throws Exception {
        worker.collectives().runOnAll("vote", () -> {});
        try {
            requireNonNull(protocol).publish(all);
        } catch (IOException | UncheckedIOException | JobException e) {
            JobException failure = output.isStream()
                    ? output.cannotWrite(e)
                    : JobException.failed(
                            "The result could not be put in " + output.location() + " (" + JobErrors.reason(e) + ").",
                            e);
            announce(String.valueOf(failure.getMessage()));
            throw failure;
        }
        announce("");
    }

    /** The outcome stands, whether or not the others hear of it. */
    private void announce(String failure) {
        try {
            var unused = worker.query().allGather("outcome", failure.getBytes(UTF_8));
            worker.query().finish();
        } catch (ExchangeException workerLost) {
            // That worker says that it does not know the outcome.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void voteAndAwaitOutcome(OutputFolder output) throws Exception {
        String failure;
        try {
            worker.collectives().runOnAll("vote", () -> {});
            failure =
                    new String(worker.query().allGather("outcome", new byte[0]).get(0), UTF_8);
        } catch (ExchangeException e) {
            throw JobException.failed(
                    "The outcome is unknown, because this worker had voted to commit (" + JobErrors.reason(e)
                            + "): see whether " + output.location() + " has a new "
                            + OutputFolder.SUCCESS_MARKER + ".",
                    e);
        }
        worker.query().finishAsync().exceptionally(lostAfterTheOutcome -> null).join();
        if (!failure.isEmpty()) {
            throw JobException.failed(failure);
        }
    }

    /**
     * Makes sure that this worker never votes, and discards what is staged. Any thread may call this, wherever the
     * worker's own thread is.
     *
     * @return false if the worker has voted: then nothing is touched, and the outcome is unknown
     */
    @CanIgnoreReturnValue
    public boolean abandon() {
        if (state.compareAndExchange(State.WRITING, State.ABANDONED) == State.VOTED) {
            return false;
        }
        cleanUp();
        return true;
    }

    /** Discards what is staged, unless the coordinator may yet commit it. */
    @Override
    public void close() {
        if (!abandon() && coordinator) {
            cleanUp();
        }
    }

    private void cleanUp() {
        CommitProtocol chosen = protocol;
        if (chosen != null) {
            chosen.cleanUp(voted.isEmpty() ? adopted : voted);
        }
    }
}
