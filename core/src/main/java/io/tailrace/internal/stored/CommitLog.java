package io.tailrace.internal.stored;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.TaskOutputException;
import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Which attempt of each task of one exchange is committed. Thread-safe, and safe between processes.
 *
 * <pre>
 * tailrace-task-7/commit-0  discard-0  commit-1  data-ATTEMPT
 * </pre>
 *
 * <p>A task goes through generations. Each gets one commit record, and then perhaps a discard marker, both created only
 * if absent. Neither is deleted before the exchange is, so no name is used twice, and a caller that acts on an old
 * listing can only fail to create an object. That is why a discard does not delete the record: a late second discard
 * would delete the next attempt's.
 */
public final class CommitLog {
    private static final String TASK_FOLDER = "tailrace-task-";
    private static final String NUMBER = "(0|[1-9][0-9]{0,8})";
    private static final Pattern OWN_FOLDER = Pattern.compile(TASK_FOLDER + NUMBER);
    private static final Pattern OWN_OBJECT =
            Pattern.compile(TASK_FOLDER + NUMBER + "/(?:(commit|discard)-" + NUMBER + "|data-([0-9a-f]{32}))");

    /** A call starts again only if another caller has changed the task meanwhile. */
    private static final int MAX_TRIES = 100;

    /** One task's objects. */
    private static final class TaskListing {
        final Map<String, StoredObject> data = new HashMap<>();
        int generation = -1;

        /** The last generation's, unless that is discarded. */
        @Nullable
        StoredObject commit;

        void add(int itsGeneration, @Nullable StoredObject itsCommit) {
            if (itsGeneration > generation || (itsGeneration == generation && itsCommit == null)) {
                generation = itsGeneration;
                commit = itsCommit;
            }
        }
    }

    private final Storage storage;
    private final IoThreads threads;
    private final String name;
    private final String folder;

    /** The store's location ends in a slash. */
    public CommitLog(Storage storage, IoThreads threads, String store, String name) {
        this.storage = storage;
        this.threads = threads;
        this.name = name;
        folder = store + name + "/";
    }

    Storage storage() {
        return storage;
    }

    IoThreads threads() {
        return threads;
    }

    String dataLocation(int task, String attemptId) {
        return folder(task) + "data-" + attemptId;
    }

    private String folder(int task) {
        return folder + TASK_FOLDER + task + "/";
    }

    TaskOutputException lost(int task, String attemptId, String problem, @Nullable Throwable cause) {
        return new TaskOutputException(
                name,
                task,
                attemptId,
                "The output of task " + task + " of stored exchange '" + name + "', in " + folder(task) + ", " + problem
                        + ": run the task again.",
                cause);
    }

    private Map<Integer, TaskListing> list(String prefix) throws IOException {
        Map<Integer, TaskListing> tasks = new TreeMap<>();
        for (StoredObject object : storage.list(prefix)) {
            Matcher parts = parse(object);
            if (parts.matches()) {
                TaskListing task = tasks.computeIfAbsent(Integer.parseInt(parts.group(1)), key -> new TaskListing());
                if (parts.group(2) == null) {
                    task.data.put(parts.group(4), object);
                } else {
                    task.add(Integer.parseInt(parts.group(3)), parts.group(2).equals("commit") ? object : null);
                }
            }
        }
        return tasks;
    }

    private Matcher parse(StoredObject object) {
        return OWN_OBJECT.matcher(object.location().substring(folder.length()));
    }

    private TaskListing list(int task) throws IOException {
        return list(folder(task)).getOrDefault(task, new TaskListing());
    }

    /** In ascending order. */
    public List<Integer> committedTasks() throws IOException {
        return list(folder).entrySet().stream()
                .filter(task -> task.getValue().commit != null)
                .map(Map.Entry::getKey)
                .toList();
    }

    public Optional<CommittedAttempt> resolve(ExchangeDescription description, int task) throws IOException {
        return resolve(description, task, list(task));
    }

    /** With one listing for all. */
    public List<CommittedAttempt> resolveAll(ExchangeDescription description, List<Integer> tasks) throws IOException {
        Map<Integer, TaskListing> listed = list(folder);
        return threads.map(
                tasks,
                task -> resolve(description, task, listed.getOrDefault(task, new TaskListing()))
                        .orElseThrow(() -> lost(task, "", "has not been committed, or has been discarded", null)));
    }

    private Optional<CommittedAttempt> resolve(ExchangeDescription description, int task, TaskListing first)
            throws IOException {
        TaskListing listing = first;
        for (int tries = 0; tries < MAX_TRIES; tries++, listing = list(task)) {
            if (listing.commit == null) {
                return Optional.empty();
            }
            byte[] bytes = read(listing.commit);
            if (bytes != null) {
                CommitRecord.Decoded decoded = decode(task, bytes);
                if (decoded == null) {
                    throw lost(task, "", "has a damaged commit record", null);
                }
                description.check(decoded.record(), decoded.descriptionText());
                return Optional.of(pin(decoded.record(), listing));
            }
        }
        throw contended(task);
    }

    /** A listing is no snapshot, so it may show a record without the data that was there before it. */
    private CommittedAttempt pin(CommitRecord record, TaskListing listing) throws IOException {
        StoredObject data = listing.data.get(record.attemptId());
        if (data == null) {
            data = storage.find(dataLocation(record.task(), record.attemptId())).orElse(null);
        }
        return new CommittedAttempt(record, data == null || data.bytes() != record.dataBytes() ? "" : data.version());
    }

    /** Returns null if the object has changed since it was listed. */
    private byte @Nullable [] read(StoredObject commit) throws IOException {
        byte[] bytes = new byte[commit.bytes() > CommitRecord.MAX_BYTES ? 0 : (int) commit.bytes()];
        try {
            if (bytes.length > 0) {
                storage.readFully(commit, 0, ByteBuffer.wrap(bytes));
            }
            return bytes;
        } catch (StorageException e) {
            if (e.kind() == StorageException.Kind.CHANGED) {
                return null;
            }
            throw e;
        }
    }

    private CommitRecord.@Nullable Decoded decode(int task, byte[] bytes) {
        CommitRecord.Decoded decoded = CommitRecord.decode(bytes, folder(task));
        return decoded != null && decoded.record().task() == task ? decoded : null;
    }

    /**
     * Commits an attempt whose data object is finished, and returns the winner. It deletes the data if that is another
     * attempt. After an {@link IOException} the data stays, since the record may have been created.
     */
    public CommittedAttempt commit(ExchangeDescription description, CommitRecord record) throws IOException {
        int task = record.task();
        byte[] bytes = record.encode(description.text());
        for (int tries = 0; tries < MAX_TRIES; tries++) {
            TaskListing listing = list(task);
            if (listing.commit == null) {
                if (storage.createIfAbsent(folder(task) + "commit-" + (listing.generation + 1), bytes)) {
                    return pin(record, listing);
                }
                continue;
            }
            Optional<CommittedAttempt> winner;
            try {
                winner = resolve(description, task, listing);
            } catch (ExchangeException unusable) {
                storage.delete(dataLocation(task, record.attemptId()));
                throw unusable;
            }
            if (winner.isPresent()) {
                if (!winner.get().record().attemptId().equals(record.attemptId())) {
                    storage.delete(dataLocation(task, record.attemptId()));
                }
                return winner.get();
            }
        }
        throw contended(task);
    }

    /**
     * Ends the task's generation if it is this attempt's, or if its record is damaged. Then deletes the attempt's data.
     *
     * @param attemptId of an attempt that has been committed, or empty
     * @return whether this call ended the generation
     */
    public boolean discard(int task, String attemptId) throws IOException {
        if (!attemptId.matches("([0-9a-f]{32})?")) {
            throw new IllegalArgumentException("'" + attemptId + "' is not an attempt's id.");
        }
        for (int tries = 0; tries < MAX_TRIES; tries++) {
            TaskListing listing = list(task);
            boolean ended = false;
            if (listing.commit != null) {
                byte[] bytes = read(listing.commit);
                if (bytes == null) {
                    continue;
                }
                CommitRecord.Decoded current = decode(task, bytes);
                ended = (current == null || current.record().attemptId().equals(attemptId))
                        && storage.createIfAbsent(
                                folder(task) + "discard-" + listing.generation,
                                CommitRecord.newAttemptId().getBytes(UTF_8));
            }
            if (!attemptId.isEmpty()) {
                storage.delete(dataLocation(task, attemptId));
            }
            return ended;
        }
        throw contended(task);
    }

    /** Records go first, so that a deletion that is cut short leaves tasks that are whole or not committed. */
    public void deleteAll() throws IOException {
        List<String> records = new ArrayList<>();
        List<String> others = new ArrayList<>();
        for (StoredObject object : storage.list(folder)) {
            Matcher parts = parse(object);
            if (parts.matches()) {
                ("commit".equals(parts.group(2)) ? records : others).add(object.location());
            }
        }
        for (List<String> locations : List.of(records, others)) {
            threads.map(locations, location -> {
                storage.delete(location);
                return location;
            });
        }
        storage.removeUnfinished(folder, OWN_FOLDER.asMatchPredicate());
    }

    private StorageException contended(int task) {
        return new StorageException(
                StorageException.Kind.FAILED,
                folder(task) + " changed " + MAX_TRIES + " times during one call, or holds a folder with a commit"
                        + " record's name.",
                null);
    }
}
