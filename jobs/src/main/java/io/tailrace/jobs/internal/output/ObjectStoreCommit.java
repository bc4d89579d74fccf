package io.tailrace.jobs.internal.output;

import io.tailrace.internal.storage.ObjectStore;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.storage.CommitLease;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.TaskRunner;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;

/**
 * Commits to an S3 prefix. Each file is a multipart upload, which no reader sees until worker 0 completes it:
 *
 * <pre>
 *   take the {@link CommitLease}
 *   check that the prefix may be written, and that this job's uploads are all there
 *   abort all other uploads of part files: their runs were killed, or have lost to this one
 *   delete the earlier _SUCCESS, complete the uploads, delete the other earlier parts, create _SUCCESS
 * </pre>
 *
 * Uploads are aborted only under the lease, so one that passed the check can be completed.
 */
final class ObjectStoreCommit implements CommitProtocol {
    private static final int CONCURRENT_REQUESTS = 16;

    private final Worker worker;
    private final OutputFolder destination;
    private final ObjectStore store;
    private final String id;
    private final String prefix;
    private final String marker;
    private final PartUploader uploader;
    private volatile boolean published;

    ObjectStoreCommit(Worker worker, OutputFolder destination, String id) throws StorageException {
        this.id = id;
        this.worker = worker;
        this.destination = destination;
        store = worker.context().s3();
        prefix = destination.location() + "/";
        marker = prefix + OutputFolder.SUCCESS_MARKER;
        uploader = new PartUploader(worker.context(), store, prefix, id);
    }

    @Override
    public String prepare() throws IOException {
        List<String> names = store.list(prefix).stream().map(this::nameOf).toList();
        checkWritable(names, names.stream().anyMatch(CommitLease::isLease));
        return "";
    }

    private String nameOf(StoredObject object) {
        return object.location().substring(prefix.length());
    }

    /** If a commit was stopped, part files with no marker are what it left. */
    private void checkWritable(List<String> names, boolean stoppedCommit) {
        boolean complete = names.contains(OutputFolder.SUCCESS_MARKER);
        destination.checkReplaceable(
                names.stream()
                        .filter(name -> !CommitLease.isLease(name))
                        .filter(name -> complete || !stoppedCommit || !OutputFolder.isPartPath(name))
                        .toList(),
                name -> complete && (OutputFolder.isPartPath(name) || name.equals(OutputFolder.SUCCESS_MARKER)));
    }

    @Override
    public void join(String prepared) {}

    @Override
    public WritableByteChannel create(String name) {
        return uploader.create(name);
    }

    @Override
    public void finish(String name) throws IOException {
        uploader.finish(name);
    }

    @Override
    public List<WrittenFile> sync(List<WrittenFile> own) throws IOException {
        return uploader.await(own);
    }

    @Override
    public void publish(List<WrittenFile> all) throws IOException {
        try (CommitLease lease = CommitLease.acquire(store, prefix, worker.query()::reportProgress)) {
            List<StoredObject> earlier;
            try {
                earlier = checkUnder(lease, all);
            } catch (IOException | RuntimeException e) {
                lease.release();
                throw e;
            }
            replace(lease, earlier, all);
            lease.release();
        } catch (InterruptedException e) {
            throw JobErrors.explain(e);
        }
    }

    /** Changes nothing that a reader sees. Returns the earlier parts and marker. */
    private List<StoredObject> checkUnder(CommitLease lease, List<WrittenFile> all) throws IOException {
        List<StoredObject> objects = store.list(prefix);
        lease.confirm(objects.stream()
                .filter(object -> CommitLease.isLease(nameOf(object)))
                .toList());
        List<String> names = objects.stream().map(this::nameOf).toList();
        checkWritable(names, lease.inheritsPartialResult());

        Set<ObjectStore.Upload> others = new HashSet<>(store.listUploads(prefix));
        List<ObjectStore.Upload> unlisted = new ArrayList<>();
        for (WrittenFile file : all) {
            if (!others.remove(uploadOf(file))) {
                unlisted.add(uploadOf(file));
            }
        }
        // Some servers list uploads only by their whole key.
        forEach(unlisted, upload -> {
            if (!store.listUploads(upload.location()).contains(upload)) {
                throw new IOException("the upload of " + upload.location()
                        + " is gone: another run has committed there, or a worker uses another S3 server");
            }
        });
        others.removeIf(upload -> !OutputFolder.isPartPath(upload.location().substring(prefix.length())));
        forEach(others, upload -> lease.whileHeld(() -> store.abort(upload)));
        return objects.stream()
                .filter(object -> !CommitLease.isLease(nameOf(object)))
                .toList();
    }

    private void replace(CommitLease lease, List<StoredObject> earlier, List<WrittenFile> all) throws IOException {
        Set<String> obsolete =
                earlier.stream().map(StoredObject::location).collect(Collectors.toCollection(HashSet::new));
        lease.beginPublishing();
        if (obsolete.remove(marker)) {
            lease.delete(marker);
        }
        all.forEach(file -> obsolete.remove(prefix + file.name()));
        Set<String> completed = ConcurrentHashMap.newKeySet();
        try {
            forEach(all, file -> {
                lease.whileHeld(() -> store.complete(uploadOf(file), id, file.partTags()));
                completed.add(prefix + file.name());
            });
            forEach(obsolete, lease::delete);
            lease.deleteAbandoned();
            lease.put(marker, new byte[0]);
            published = true;
        } catch (IOException e) {
            boolean restored = false;
            try {
                restored = rollBack(lease, earlier, all, completed);
            } catch (IOException leftToTheNextRun) {
                e.addSuppressed(leftToTheNextRun);
            }
            throw restored || earlier.isEmpty()
                    ? e
                    : new IOException(JobErrors.reason(e) + "; the earlier result is no longer whole", e);
        }
    }

    /**
     * Marks the earlier result again if none of it has changed, and returns true. Otherwise deletes it, and the parts that
     * are known to be this job's. The lease stays if any other part does, so that the next run replaces it.
     */
    private boolean rollBack(
            CommitLease lease, List<StoredObject> earlier, List<WrittenFile> all, Set<String> completed)
            throws IOException {
        lease.delete(marker);
        // A request that was given up may still complete an upload.
        forEach(all, file -> store.abort(uploadOf(file)));
        List<StoredObject> earlierParts = parts(earlier);
        boolean intact = earlierParts.size() < earlier.size()
                && parts(store.list(prefix)).equals(earlierParts);
        if (intact) {
            lease.put(marker, new byte[0]);
        } else {
            forEach(completed, lease::delete);
            forEach(earlierParts, part -> lease.delete(part.location()));
        }
        if (intact || parts(store.list(prefix)).isEmpty()) {
            lease.release();
        }
        return intact;
    }

    private List<StoredObject> parts(List<StoredObject> objects) {
        return objects.stream()
                .filter(object -> OutputFolder.isPartPath(nameOf(object)))
                .toList();
    }

    private ObjectStore.Upload uploadOf(WrittenFile file) {
        return new ObjectStore.Upload(prefix + file.name(), file.upload());
    }

    @Override
    public void cleanUp(List<WrittenFile> voted) {
        Set<ObjectStore.Upload> uploads = new HashSet<>(uploader.stop());
        voted.forEach(file -> uploads.add(uploadOf(file)));
        try {
            forEach(published ? Set.of() : uploads, store::abort);
        } catch (IOException e) {
            // The next run that commits here aborts the rest.
        }
    }

    @FunctionalInterface
    private interface Request<T> {
        void send(T item) throws IOException;
    }

    /** Sends several requests at a time. After a failure it starts no more, and throws once the others have ended. */
    private <T> void forEach(Collection<T> items, Request<T> request) throws IOException {
        Queue<T> unsent = new ConcurrentLinkedQueue<>(items);
        Task sender = () -> {
            for (T item = unsent.poll(); item != null; item = unsent.poll()) {
                worker.query().reportProgress();
                request.send(item);
            }
        };
        try {
            // The job's own runner would fail the query, which must still carry the outcome.
            new TaskRunner(failure -> unsent.clear())
                    .runAll(Collections.nCopies(Math.min(items.size(), CONCURRENT_REQUESTS), sender));
        } catch (JobException e) {
            throw e.getCause() instanceof IOException cause ? cause : new IOException(JobErrors.reason(e), e);
        }
    }
}
