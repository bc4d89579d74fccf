package io.tailrace.jobs.internal.storage;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.Timer;
import java.util.TimerTask;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A folder that a running process holds, so that another run can tell it from one that a killed run left.
 *
 * <p>The holder locks a file in it. A file system may have no locks, or locks that are local to each host, so that file
 * is also a lease: it names its {@link LockOwner}, who keeps rewriting it. A folder is abandoned if its lock is not seen
 * to be held, and either the owner is known to be dead or the lease has expired.
 */
public final class LockedFolder implements AutoCloseable {
    private static final String LOCK = ".lock";
    private static final int MAX_LOCK_BYTES = 256;
    private static final Duration TIME_TO_LOCK = Duration.ofMinutes(1);
    private static final Duration RENEWAL_INTERVAL = Duration.ofSeconds(20);
    private static final Duration LEASE = Duration.ofMinutes(10);

    /** Earlier releases leave the lock file empty, and never renew it. */
    private static final Duration UNRENEWED_LEASE = Duration.ofDays(1);

    // Closing any channel of a file drops the whole process's lock on it, so this process never probes its own.
    private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

    private final Path path;
    private final RandomAccessFile lock;
    private final Timer renewals = new Timer("tailrace-lease", true);

    private LockedFolder(Path path, RandomAccessFile lock) {
        this.path = path;
        this.lock = lock;
    }

    /** Locks a folder that the caller has just created. */
    public static LockedFolder lock(Path folder) throws IOException {
        return lock(folder, RENEWAL_INTERVAL);
    }

    static LockedFolder lock(Path folder, Duration renewalInterval) throws IOException {
        byte[] owner = LockOwner.current(folder).toString().getBytes(US_ASCII);
        // Closing the file sends its content to an NFS server before another host can find it.
        Path pending = Files.write(folder.resolve(LOCK + ".new"), owner);
        LockedFolder locked = new LockedFolder(folder, new RandomAccessFile(pending.toFile(), "rw"));
        HELD.add(folder);
        try {
            var unused = tryLock(locked.lock.getChannel());
            Files.move(pending, folder.resolve(LOCK));
        } catch (IOException e) {
            locked.close();
            throw e;
        }
        TimerTask renewal = new TimerTask() {
            @Override
            public void run() {
                locked.renew(owner);
            }
        };
        locked.renewals.schedule(renewal, renewalInterval.toMillis(), renewalInterval.toMillis());
        return locked;
    }

    /** Setting the file's time instead would open and close it, and so drop the lock. */
    private synchronized void renew(byte[] owner) {
        try {
            lock.seek(0);
            lock.write(owner);
            lock.getFD().sync();
        } catch (IOException e) {
            // The lease outlasts many failed renewals.
        }
    }

    /** The folders in {@code parent} whose names are {@code prefix} and then an id. */
    public static List<Path> find(Path parent, String prefix) throws IOException {
        Pattern name = Pattern.compile(Pattern.quote(prefix) + "[0-9a-f]{32}");
        try (Stream<Path> entries = Files.list(parent)) {
            return entries.filter(entry ->
                            name.matcher(entry.getFileName().toString()).matches())
                    .filter(entry -> Files.isDirectory(entry, NOFOLLOW_LINKS))
                    .toList();
        }
    }

    /** A random id, for a folder's name. */
    public static String newId() {
        return UUID.randomUUID().toString().replace("-", "");
    }

    /** Whether no live process holds the folder, or is about to. If that cannot be found out, it is not abandoned. */
    public static synchronized boolean isAbandoned(Path folder) {
        Path file = folder.resolve(LOCK);
        try {
            if (HELD.contains(folder)) {
                return false;
            }
            if (Files.notExists(file, NOFOLLOW_LINKS)) {
                return isOlder(folder, TIME_TO_LOCK);
            }
            try (FileChannel probe =
                    FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE, NOFOLLOW_LINKS)) {
                LockAttempt attempt = tryLock(probe);
                if (attempt == LockAttempt.REFUSED) {
                    return false;
                }
                ByteBuffer owner = ByteBuffer.allocate(MAX_LOCK_BYTES);
                if (probe.read(owner) <= 0) {
                    return attempt == LockAttempt.GRANTED || isOlder(file, UNRENEWED_LEASE);
                }
                LockOwner holder = LockOwner.parse(US_ASCII.decode(owner.flip()).toString());
                return !holder.isRunningHere()
                        && ((attempt == LockAttempt.GRANTED && holder.sharesLocks(folder)) || isOlder(file, LEASE));
            }
        } catch (IOException e) {
            return false;
        }
    }

    private static boolean isOlder(Path file, Duration age) throws IOException {
        return Files.getLastModifiedTime(file).toInstant().plus(age).isBefore(Instant.now());
    }

    /** Whether this process can lock files in the folder. */
    public static boolean supportsLocks(Path folder) throws IOException {
        Path file = folder.resolve(newId());
        try (FileChannel probe = FileChannel.open(file, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            return tryLock(probe) != LockAttempt.UNSUPPORTED;
        } finally {
            Files.deleteIfExists(file);
        }
    }

    private enum LockAttempt {
        GRANTED,
        REFUSED,
        UNSUPPORTED
    }

    private static LockAttempt tryLock(FileChannel file) {
        try {
            return file.tryLock() == null ? LockAttempt.REFUSED : LockAttempt.GRANTED;
        } catch (OverlappingFileLockException heldUnderAnotherPath) {
            return LockAttempt.REFUSED;
        } catch (IOException e) {
            return LockAttempt.UNSUPPORTED;
        }
    }

    /**
     * Deletes a tree without following links. Other processes may be deleting it too. A folder that this process still
     * holds is left to its holder: NFS only renames a deleted file that is open, so the folder would not become empty.
     */
    public static void delete(Path tree) throws IOException {
        if (HELD.contains(tree)) {
            return;
        }
        try {
            if (Files.isDirectory(tree, NOFOLLOW_LINKS)) {
                try (Stream<Path> entries = Files.list(tree)) {
                    // The lock goes last, so that a kill in the middle leaves a folder that is plainly abandoned.
                    for (Path entry : entries.sorted(Comparator.comparing(each -> each.endsWith(LOCK)))
                            .toList()) {
                        delete(entry);
                    }
                }
            }
            Files.deleteIfExists(tree);
        } catch (NoSuchFileException alreadyDeleted) {
            // Another process was quicker.
        }
    }

    public Path path() {
        return path;
    }

    /** Releases the lock, and leaves the folder. */
    @Override
    public synchronized void close() {
        renewals.cancel();
        try {
            lock.close();
        } catch (IOException e) {
            // The descriptor is closed all the same, and the file's content is no longer needed.
        }
        HELD.remove(path);
    }
}
