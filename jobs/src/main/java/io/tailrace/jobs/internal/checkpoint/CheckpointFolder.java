package io.tailrace.jobs.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.tailrace.internal.storage.ObjectStore;
import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.output.OutputFolder;
import io.tailrace.jobs.internal.storage.CommitLease;
import io.tailrace.jobs.internal.worker.PlanJournal;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.stored.ExchangeStore;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tailrace's own files in a checkpoint. It deletes nothing that has another name.
 *
 * <pre>
 *   _tailrace-checkpoint/
 *     lease/_tailrace_commit-N   held by the one run that may plan, discard and delete
 *     JOB/plan                   a digest, and on the next line a {@link StoredPlan}
 *     JOB/result                 the same for a {@link StoredResult}, from just before its commit
 *     JOB-STAGE-LINEAGE/         a stored exchange
 * </pre>
 */
final class CheckpointFolder implements AutoCloseable {
    static final String PLAN = "plan";
    static final String RESULT = "result";

    private static final String ROOT = "_tailrace-checkpoint";
    private static final String LEASE = "lease";
    private static final Pattern JOB = Pattern.compile("[0-9a-f]{32}");
    private static final Pattern EXCHANGE = Pattern.compile("[0-9a-f]{32}-\\d{1,9}-[0-9a-f]{32}");

    private final WorkerContext context;
    private final String location;
    private final String root;
    private final String job;
    private final Storage storage;
    private final ExchangeStore store;
    private @Nullable CommitLease lease;

    CheckpointFolder(TaskJob job, WorkerContext context) throws IOException {
        this.context = context;
        location = context.options().checkpoint().orElseThrow();
        try {
            root = resolve(location) + "/" + ROOT + "/";
        } catch (IOException e) {
            throw unusable(e);
        }
        Output output = job.output().filter(to -> to.stream().isEmpty()).orElse(null);
        if (output != null) {
            String out;
            try {
                out = resolve(output.location()) + "/";
            } catch (IOException e) {
                throw OutputFolder.unwritable(output.location(), e);
            }
            if (root.startsWith(out) || out.startsWith(root)) {
                throw JobException.refused("The output " + output.location() + " would hold the checkpoint " + location
                        + ": choose a --checkpoint outside it.");
            }
        }
        this.job = job.id(context.options());
        storage = Storage.open(root);
        store = ExchangeStore.open(root, context.temp());
    }

    private static String resolve(String location) throws IOException {
        return Storage.isS3(location)
                ? location.replaceFirst("/+\\z", "")
                : OutputFolder.resolveLinks(Path.of(location).toAbsolutePath()).toString();
    }

    private JobException unusable(IOException cause) {
        return JobException.refused(
                "Cannot keep a checkpoint in " + location + " (" + JobErrors.reason(cause)
                        + "): choose another --checkpoint.",
                cause);
    }

    String location() {
        return location;
    }

    ExchangeStore store() {
        return store;
    }

    /** The name of a stage's exchange, which is another whenever its lineage is. */
    String exchangeName(int stage, String lineage) {
        return job + "-" + stage + "-" + PlanJournal.digest(lineage);
    }

    /** Keeps other runs out until this is closed. It waits up to a minute for one that may have died on another host. */
    void lock(Runnable keepAlive) throws InterruptedException {
        try {
            String prefix = root + LEASE + "/";
            lease = CommitLease.acquire(storage, prefix, keepAlive);
            lease.confirm(CommitLease.leases(storage, prefix));
            lease.deleteAbandoned();
        } catch (CommitLease.HeldException e) {
            throw JobException.failed(
                    "Another run is using the checkpoint " + location
                            + ": wait for it to end, or choose another --checkpoint.",
                    e);
        } catch (StorageException e) {
            throw JobErrors.explain(e);
        } catch (IOException e) {
            throw unusable(e);
        }
    }

    /** Throws if another run may have taken the checkpoint over. */
    void checkLocked() {
        try {
            requireNonNull(lease).checkHeld();
        } catch (IOException e) {
            throw JobException.failed(
                    "Another run may have taken over the checkpoint " + location + " (" + JobErrors.reason(e)
                            + "): run the job again.",
                    e);
        }
    }

    boolean has(String name) throws IOException {
        return storage.find(root + job + "/" + name).isPresent();
    }

    /** Empty if the record is missing, damaged, or in another release's form. */
    <T> Optional<T> read(String name, Class<T> type) throws IOException {
        Optional<StoredObject> object = storage.find(root + job + "/" + name);
        if (object.isEmpty()) {
            return Optional.empty();
        }
        try (InputStream in = storage.read(object.get(), 0, object.get().bytes())) {
            String[] lines = new String(in.readAllBytes(), UTF_8).split("\n", 2);
            return lines.length == 2 && lines[0].equals(PlanJournal.digest(lines[1]))
                    ? Optional.of(CheckpointJson.read(lines[1], type))
                    : Optional.empty();
        } catch (JsonProcessingException anotherForm) {
            return Optional.empty();
        }
    }

    void write(String name, Object record) {
        checkLocked();
        try {
            String json = CheckpointJson.write(record);
            requireNonNull(lease)
                    .put(root + job + "/" + name, (PlanJournal.digest(json) + "\n" + json).getBytes(UTF_8));
        } catch (IOException e) {
            throw cannotStore(e);
        }
    }

    JobException cannotStore(IOException cause) {
        return cause instanceof StorageException
                ? JobErrors.explain(cause)
                : JobException.failed(
                        "Cannot write to the checkpoint " + location + " (" + JobErrors.reason(cause)
                                + "): make room there, and run the job again.",
                        cause);
    }

    boolean holdsOnlyOtherJobs() throws IOException {
        List<String> jobs = storage.list(root).stream()
                .map(object -> subfolderOf(object.location()))
                .filter(JOB.asMatchPredicate())
                .toList();
        return !jobs.isEmpty() && !jobs.contains(job);
    }

    private String subfolderOf(String object) {
        return object.substring(root.length()).split("/", 2)[0];
    }

    /** Also those that hold only what a killed writer left unfinished, which no listing of objects shows. */
    private List<String> subfolders() throws IOException {
        if (storage instanceof ObjectStore objects) {
            return Stream.concat(
                            objects.list(root).stream().map(StoredObject::location),
                            objects.listUploads(root).stream().map(ObjectStore.Upload::location))
                    .map(this::subfolderOf)
                    .distinct()
                    .toList();
        }
        try (Stream<Path> entries = Files.list(Path.of(root))) {
            return entries.filter(entry -> Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS))
                    .map(entry -> entry.getFileName().toString())
                    .toList();
        }
    }

    void deleteThisJob() throws IOException {
        delete(name -> name.startsWith(job));
    }

    void deleteAll() throws IOException {
        delete(name -> !name.startsWith(job));
        deleteThisJob();
    }

    /** Each request to S3 has a time limit. A folder has none, so there only what has been deleted is progress. */
    private void delete(Predicate<String> chosen) throws IOException {
        try (Heartbeat alive = Storage.isS3(root) ? new Heartbeat(context) : null) {
            deleteInOrder(chosen);
        }
    }

    /** A result's record goes last, since it tells a later run that nothing is left to compute. */
    private void deleteInOrder(Predicate<String> chosen) throws IOException {
        List<String> names = subfolders().stream().filter(chosen).toList();
        for (String name : names) {
            if (EXCHANGE.matcher(name).matches()) {
                requireNonNull(lease).whileHeld(() -> store.delete(name));
                context.duckDb().reportProgress();
            }
        }

        for (String name : names) {
            if (JOB.matcher(name).matches()) {
                requireNonNull(lease).delete(root + name + "/" + PLAN);
                lease.delete(root + name + "/" + RESULT);
            }
        }
        if (!Storage.isS3(root)) {
            storage.removeUnfinished(root, JOB.asMatchPredicate().and(chosen));
        }
    }

    @Override
    public void close() {
        try (storage;
                store;
                CommitLease held = lease) {
            if (held != null) {
                held.release();
                if (!Storage.isS3(root)) {
                    storage.removeUnfinished(root, LEASE::equals);
                }
            }
        } catch (IOException e) {
            // Only an empty folder is left.
        }
    }
}
