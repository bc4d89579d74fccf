package io.tailrace.jobs.internal.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.storage.ObjectWriter;
import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.Timer;
import java.util.TimerTask;
import java.util.regex.Pattern;

/**
 * The right to change an output on S3, or a checkpoint, which one run has at a time.
 *
 * <p>The holder creates {@code _tailrace_commit-N} only if it is absent, and keeps rewriting it. Another run takes over
 * with N + 1 if the holder is known to have ended, or if the object has not changed for a minute. No clocks are compared.
 * A holder that could not renew for most of that time sends no further request, and no further attempt of one.
 */
public final class CommitLease implements AutoCloseable {
    private static final String NAME = "_tailrace_commit-";
    private static final Pattern LEASE_NAME = Pattern.compile(NAME + "\\d{1,9}");
    private static final String PUBLISHING = "publishing";
    private static final Duration RENEWAL_INTERVAL = Duration.ofSeconds(3);
    private static final Duration VALIDITY = Duration.ofSeconds(40);
    private static final Duration TAKEOVER = Duration.ofSeconds(60);
    private static final long POLL_MILLIS = 500;
    private static final int MAX_TRIES = 5;
    private static final int MAX_CONTENT_BYTES = 1024;

    private final Storage store;
    private final String location;
    private final String id = LockedFolder.newId();
    private final List<StoredObject> abandoned;
    private final boolean inheritsPartialResult;
    private final Timer renewals = new Timer("tailrace-lease", true);

    /** Apart from the renewals, which may be stuck in a request themselves. */
    private final Timer fence = new Timer("tailrace-lease-fence", true);

    /** The threads that are in {@link #whileHeld}. Its own lock guards it. */
    private final Set<Thread> senders = new HashSet<>();

    private volatile long renewedNanos = System.nanoTime();

    @GuardedBy("this")
    private boolean publishing;

    @GuardedBy("this")
    private long renewal;

    @GuardedBy("this")
    private boolean closed;

    private CommitLease(Storage store, String location, List<StoredObject> abandoned, boolean inheritsPartialResult) {
        this.store = store;
        this.location = location;
        this.abandoned = abandoned;
        this.inheritsPartialResult = inheritsPartialResult;
    }

    /** Whether this name, below the prefix, is some run's lease. */
    public static boolean isLease(String name) {
        return LEASE_NAME.matcher(name).matches();
    }

    /** Takes the lease, or throws if another run holds it. The caller then lists the prefix, for {@link #confirm}. */
    public static CommitLease acquire(Storage store, String prefix, Runnable keepAlive)
            throws IOException, InterruptedException {
        for (int tries = 0; tries < MAX_TRIES; tries++) {
            List<StoredObject> others = leases(store, prefix);
            Optional<List<String>> contents = awaitAbandonment(store, prefix, others, keepAlive);
            if (contents.isPresent()) {
                int generation = others.stream()
                        .mapToInt(other -> Integer.parseInt(other.location().substring((prefix + NAME).length())) + 1)
                        .max()
                        .orElse(0);
                boolean partial = contents.get().stream().anyMatch(text -> text.endsWith(PUBLISHING));
                CommitLease lease = new CommitLease(store, prefix + NAME + generation, others, partial);
                if (lease.start()) {
                    return lease;
                }
            }
        }
        throw new HeldException();
    }

    /** The leases under the prefix. */
    public static List<StoredObject> leases(Storage store, String prefix) throws IOException {
        return store.list(prefix + NAME).stream()
                .filter(object -> isLease(object.location().substring(prefix.length())))
                .toList();
    }

    /** The contents of the leases once all are abandoned, or nothing if they have changed. */
    private static Optional<List<String>> awaitAbandonment(
            Storage store, String prefix, List<StoredObject> leases, Runnable keepAlive)
            throws IOException, InterruptedException {
        List<String> contents = new ArrayList<>();
        for (StoredObject lease : leases) {
            try (InputStream in = store.read(lease, 0, Math.min(lease.bytes(), MAX_CONTENT_BYTES))) {
                contents.add(new String(in.readAllBytes(), UTF_8));
            } catch (StorageException e) {
                if (e.kind() != StorageException.Kind.CHANGED) {
                    throw e;
                }
                return Optional.empty();
            }
        }
        long startNanos = System.nanoTime();
        while (!contents.stream().allMatch(text -> LockOwner.hasEnded(text.split("\n", 2)[0]))
                && System.nanoTime() - startNanos < TAKEOVER.toNanos()) {
            keepAlive.run();
            Thread.sleep(POLL_MILLIS);
            if (!leases(store, prefix).equals(leases)) {
                return Optional.empty();
            }
        }
        return Optional.of(contents);
    }

    /** Another run holds the lease. */
    public static final class HeldException extends IOException {
        private static final long serialVersionUID = 1L;

        HeldException() {
            super("another run is committing to it");
        }
    }

    private synchronized boolean start() throws IOException {
        boolean created = false;
        try {
            created = store.createIfAbsent(location, content());
        } finally {
            if (!created) {
                close();
            }
        }
        if (created) {
            TimerTask task = new TimerTask() {
                @Override
                public void run() {
                    try {
                        renew();
                    } catch (IOException | RuntimeException e) {
                        // The lease outlasts several failed renewals.
                    }
                }
            };
            renewals.schedule(task, RENEWAL_INTERVAL.toMillis(), RENEWAL_INTERVAL.toMillis());
            TimerTask stopSenders = new TimerTask() {
                @Override
                public void run() {
                    synchronized (senders) {
                        if (hasLapsed()) {
                            senders.forEach(Thread::interrupt);
                        }
                    }
                }
            };
            fence.schedule(stopSenders, POLL_MILLIS, POLL_MILLIS);
        }
        return created;
    }

    private synchronized byte[] content() {
        return String.join(
                        "\n", LockOwner.describeThisProcess(), id, "" + renewal++, publishing ? PUBLISHING : "checking")
                .getBytes(UTF_8);
    }

    private synchronized void renew() throws IOException {
        if (!closed) {
            long startNanos = System.nanoTime();
            put(location, content());
            checkHeld();
            renewedNanos = startNanos;
        }
    }

    /** Throws if the listing shows a lease that was neither abandoned nor is this one. */
    public void confirm(List<StoredObject> leases) throws IOException {
        if (!leases.stream().allMatch(lease -> lease.location().equals(location) || abandoned.contains(lease))) {
            throw new HeldException();
        }
    }

    /** Whether a run was stopped after {@link #beginPublishing}, so that part files with no marker are its remains. */
    public boolean inheritsPartialResult() {
        return inheritsPartialResult;
    }

    /** Tells a later run that every part file under the prefix is this run's, or one that it may replace. */
    public synchronized void beginPublishing() throws IOException {
        publishing = true;
        renew();
    }

    /** A request that changes what is stored. */
    @FunctionalInterface
    public interface Change {
        void send() throws IOException;
    }

    /** Sends the request only while the lease is held. If it lapses meanwhile, an interrupt ends the request's retries. */
    public void whileHeld(Change change) throws IOException {
        checkHeld();
        synchronized (senders) {
            senders.add(Thread.currentThread());
        }
        try {
            change.send();
        } catch (IOException e) {
            checkHeld();
            throw e;
        } finally {
            synchronized (senders) {
                senders.remove(Thread.currentThread());
            }
            if (hasLapsed()) {
                Thread.interrupted();
            }
        }
    }

    /** Creates or replaces a small object, while the lease is held. */
    public void put(String object, byte[] content) throws IOException {
        whileHeld(() -> {
            try (ObjectWriter writer = store.create(object)) {
                writer.write(ByteBuffer.wrap(content));
                writer.finish();
            }
        });
    }

    /** Deletes an object, while the lease is held. */
    public void delete(String object) throws IOException {
        whileHeld(() -> store.delete(object));
    }

    private boolean hasLapsed() {
        return System.nanoTime() - renewedNanos > VALIDITY.toNanos();
    }

    /** Throws if another run may have taken the lease over. */
    public void checkHeld() throws IOException {
        if (hasLapsed()) {
            throw new IOException("this run could not renew " + location + " for " + VALIDITY.toSeconds() + " seconds");
        }
    }

    /** Deletes the leases that this one took over, once nothing that they stand for is left. */
    public void deleteAbandoned() throws IOException {
        for (StoredObject lease : abandoned) {
            delete(lease.location());
        }
    }

    /** Gives the lease up. One that cannot be deleted is taken over by the next run. */
    public void release() {
        stopRenewing();
        try {
            delete(location);
        } catch (IOException e) {
            // Readers skip its name.
        }
    }

    private synchronized void stopRenewing() {
        closed = true;
        renewals.cancel();
    }

    /** Stops renewing the lease, and leaves it. */
    @Override
    public void close() {
        stopRenewing();
        fence.cancel();
    }
}
