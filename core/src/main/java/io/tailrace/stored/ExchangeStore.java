package io.tailrace.stored;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.error.TaskOutputException;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.stored.CommitLog;
import io.tailrace.internal.stored.CommitRecord;
import io.tailrace.internal.stored.CommittedAttempt;
import io.tailrace.internal.stored.IndexEntry;
import io.tailrace.internal.stored.IoThreads;
import io.tailrace.internal.stored.RangeReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;

/**
 * A folder or an S3 prefix that holds stored exchanges, each in the subfolder of its name. Any number of processes may
 * use one at once. It needs no node and listens on no port. Thread-safe, and every call may block on the storage.
 *
 * <p>A failure of the storage is an {@link IOException}, and says nothing about any task. A task's output that is
 * missing or damaged is a {@link TaskOutputException}. An {@link io.tailrace.error.ExchangeException} of kind MISMATCH
 * means that a task was written under another description, and one of kind REFUSED that it has a later format.
 */
public final class ExchangeStore implements AutoCloseable {
    private final Storage storage;
    private final String location;
    private final SpillFolder spill;
    private final IoThreads threads;

    /** Takes ownership of the storage. */
    ExchangeStore(Storage storage, String location, SpillFolder spill) {
        this.storage = storage;
        this.location = location.endsWith("/") ? location : location + "/";
        this.spill = spill;
        threads = new IoThreads(Storage.isS3(location));
    }

    /** Like {@link #open(String, Path)}, and spills to {@code java.io.tmpdir}. */
    public static ExchangeStore open(String location) throws IOException {
        return open(location, Path.of(System.getProperty("java.io.tmpdir")));
    }

    /**
     * Opens a store, and creates nothing yet.
     *
     * @param location a folder on a file system with hard links, or {@code s3://bucket/prefix}, which needs {@code
     *     tailrace-s3}
     * @param spillFolder an existing local folder, for the nameless files of writers whose rows exceed their buffer
     */
    public static ExchangeStore open(String location, Path spillFolder) throws IOException {
        if (location.isEmpty() || (!Storage.isS3(location) && location.matches("[A-Za-z][A-Za-z0-9+.-]*://.*"))) {
            throw new IllegalArgumentException(
                    "A store's location must be a folder or s3://bucket/prefix, not '" + location + "'.");
        }
        if (!Storage.isS3(location) && Files.isRegularFile(Path.of(location))) {
            throw new IOException("Cannot keep stored exchanges in " + location + ": it is a file, not a folder.");
        }
        SpillFolder spill = new SpillFolder(spillFolder, Long.MAX_VALUE, Duration.ZERO);
        return new ExchangeStore(Storage.open(location), location, spill);
    }

    /**
     * Starts a new attempt of a task. Other attempts of it may be running, here or elsewhere.
     *
     * @param task from 0 to 999,999,999. Tasks need not be consecutive, nor their number known
     * @param allocator from which the writer reserves its buffer until it is closed or has committed
     * @throws io.tailrace.error.ExchangeException with the amount needed, if its minimum memory cannot be reserved
     */
    public TaskWriter openWriter(StoredExchange exchange, int task, BufferAllocator allocator) {
        return new TaskWriter(exchange, log(exchange.name()), checkTask(task), spill, allocator);
    }

    /** The tasks that have a committed attempt, in ascending order, from one listing. It reads and checks none of them. */
    public List<Integer> committedTasks(String exchange) throws IOException {
        return log(exchange).committedTasks();
    }

    /**
     * The task's committed attempt, if it has one. Its data is not checked until it is read.
     *
     * @throws TaskOutputException if its commit record is damaged
     */
    public Optional<TaskOutput> output(StoredExchange exchange, int task) throws IOException {
        return log(exchange.name())
                .resolve(exchange.description, checkTask(task))
                .map(attempt -> new TaskOutput(exchange.name(), attempt));
    }

    /** Like {@link #outputs(StoredExchange, List)}, for the tasks from 0 to {@code tasks - 1}. */
    public List<TaskOutput> outputs(StoredExchange exchange, int tasks) throws IOException {
        return outputs(exchange, IntStream.range(0, checkTask(tasks)).boxed().toList());
    }

    /**
     * The committed attempts of these tasks, in their order, from one listing and a small read for each.
     *
     * @throws TaskOutputException for the first task that has none, or whose commit record is damaged
     */
    public List<TaskOutput> outputs(StoredExchange exchange, List<Integer> tasks) throws IOException {
        tasks.forEach(ExchangeStore::checkTask);
        return log(exchange.name()).resolveAll(exchange.description, tasks).stream()
                .map(attempt -> new TaskOutput(exchange.name(), attempt))
                .toList();
    }

    /**
     * The sizes of the partitions from {@code from} to {@code to - 1}, summed over these outputs. It reads that part of
     * each one's index. For the sizes by task, pass one output at a time.
     */
    public PartitionSizes sizes(StoredExchange exchange, List<TaskOutput> outputs, int from, int to)
            throws IOException {
        List<CommittedAttempt> attempts = attempts(exchange, outputs, from, to);
        IndexEntry replicated = attempts.stream()
                .map(attempt -> attempt.record().replicated())
                .reduce(IndexEntry.START, IndexEntry::plus);
        return new PartitionSizes(from, replicated, RangeReader.sumEntries(log(exchange.name()), attempts, from, to));
    }

    /**
     * Reads the partitions from {@code from} to {@code to - 1} of exactly these attempts, whatever is committed later.
     * Unless the exchange merges, rows come output by output, then partition by partition, in the order written.
     *
     * @param allocator to which the reader's buffers and its batches are charged
     * @throws io.tailrace.error.ExchangeException with the amount needed, if its minimum memory is not there
     */
    public PartitionReader openReader(
            StoredExchange exchange, List<TaskOutput> outputs, int from, int to, BufferAllocator allocator)
            throws IOException {
        return open(exchange, outputs, from, to, exchange.settings.isMerging(), allocator);
    }

    /**
     * Like {@link #openReader}, but yields one partition after another, each output by output, after the rows that go
     * to every partition. No batch mixes two, and {@link PartitionReader#partition} says whose it is. It needs a buffer
     * for each output, so it suits a range of small partitions.
     */
    public PartitionReader openReaderByPartition(
            StoredExchange exchange, List<TaskOutput> outputs, int from, int to, BufferAllocator allocator)
            throws IOException {
        return open(exchange, outputs, from, to, true, allocator);
    }

    private PartitionReader open(
            StoredExchange exchange,
            List<TaskOutput> outputs,
            int from,
            int to,
            boolean byPartition,
            BufferAllocator allocator)
            throws IOException {
        List<CommittedAttempt> attempts = attempts(exchange, outputs, from, to);
        return new PartitionReader(
                new RangeReader(exchange.settings, log(exchange.name()), attempts, from, to, byPartition, allocator),
                byPartition,
                allocator);
    }

    /**
     * Withdraws exactly this attempt and deletes its data, so that another can commit. An attempt that has replaced it
     * is left alone. Whatever was computed from it may differ from what the next attempt gives, so discard that too.
     *
     * @return whether this call withdrew it. Of callers that race, one gets true
     */
    @CanIgnoreReturnValue
    public boolean discard(TaskOutput output) throws IOException {
        return log(output.exchange()).discard(output.task(), output.attemptId());
    }

    /** Like {@link #discard(TaskOutput)}, for the attempt that a failure names, or for a damaged commit record. */
    @CanIgnoreReturnValue
    public boolean discard(TaskOutputException failure) throws IOException {
        return log(failure.exchange())
                .discard(checkTask(failure.task()), failure.attemptId().orElse(""));
    }

    /**
     * Deletes an exchange, with its abandoned attempts and unfinished uploads. Files that Tailrace did not name stay.
     * Stop its writers first: one that is still running may fail, or commit afterwards.
     */
    public void delete(String exchange) throws IOException {
        log(exchange).deleteAll();
    }

    /** Close its writers and readers first. */
    @Override
    public void close() {
        threads.close();
        storage.close();
    }

    private CommitLog log(String exchange) {
        return new CommitLog(storage, threads, location, StoredExchange.checkName(exchange));
    }

    private static int checkTask(int task) {
        if (task < 0 || task > CommitRecord.MAX_TASK) {
            throw new IllegalArgumentException(
                    "A task's number must be from 0 to " + CommitRecord.MAX_TASK + ", not " + task + ".");
        }
        return task;
    }

    private static List<CommittedAttempt> attempts(
            StoredExchange exchange, List<TaskOutput> outputs, int from, int to) {
        if (from < 0 || from >= to || to > exchange.partitions()) {
            throw new IllegalArgumentException("Stored exchange '" + exchange.name() + "' has " + exchange.partitions()
                    + " partitions, so [" + from + ", " + to + ") is not a range of one or more of them.");
        }
        Set<Integer> tasks = new HashSet<>();
        for (TaskOutput output : outputs) {
            exchange.description.check(output.attempt.record(), "");
            if (!tasks.add(output.task())) {
                throw new IllegalArgumentException(
                        "Task " + output.task() + " is listed twice, so its rows would be read twice.");
            }
        }
        return outputs.stream().map(output -> output.attempt).toList();
    }
}
