package io.tailrace.jobs.internal.storage;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A folder that a running process holds by a file lock, so that the next run can tell what a killed one left from what
 * a live one is using.
 */
public final class LockedFolder implements AutoCloseable {
    private static final String LOCK = ".lock";
    private static final Duration TIME_TO_CLAIM = Duration.ofMinutes(1);

    // Closing any channel of a file drops the whole process's lock on it, so this process never probes its own.
    private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

    private final Path path;
    private final RandomAccessFile lock;

    private LockedFolder(Path path, RandomAccessFile lock) {
        this.path = path;
        this.lock = lock;
    }

    /** Claims a folder that the caller has just made. */
    public static LockedFolder claim(Path folder) throws IOException {
        HELD.add(folder);
        Path unclaimed = folder.resolve(LOCK + ".new");
        RandomAccessFile lock = new RandomAccessFile(unclaimed.toFile(), "rw");
        tryLock(lock);
        Files.move(unclaimed, folder.resolve(LOCK));
        return new LockedFolder(folder, lock);
    }

    /** The folders in {@code parent} whose names are {@code prefix} and then an id. */
    public static List<Path> find(Path parent, String prefix) throws IOException {
        Pattern name = Pattern.compile(Pattern.quote(prefix) + "[0-9a-f]{32}");
        try (Stream<Path> entries = Files.list(parent)) {
            return entries.filter(entry ->
                            name.matcher(entry.getFileName().toString()).matches())
                    .filter(entry -> Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS))
                    .toList();
        }
    }

    /** A random id, for a folder's name. */
    public static String newId() {
        return UUID.randomUUID().toString().replace("-", "");
    }

    /** Whether a live process holds the folder, or is about to. */
    public static synchronized boolean isInUse(Path folder) throws IOException {
        if (HELD.contains(folder)) {
            return true;
        }
        if (!Files.exists(folder.resolve(LOCK), LinkOption.NOFOLLOW_LINKS)) {
            return Files.getLastModifiedTime(folder)
                    .toInstant()
                    .plus(TIME_TO_CLAIM)
                    .isAfter(Instant.now());
        }
        try (RandomAccessFile probe = new RandomAccessFile(folder.resolve(LOCK).toFile(), "rw")) {
            return !tryLock(probe);
        }
    }

    @CanIgnoreReturnValue
    private static boolean tryLock(RandomAccessFile file) {
        try {
            return file.getChannel().tryLock() != null;
        } catch (IOException noLocksOnThisFileSystem) {
            return true;
        }
    }

    /** Deletes a tree without following links. Other processes may be deleting it too. */
    public static void delete(Path tree) throws IOException {
        try {
            if (Files.isDirectory(tree, LinkOption.NOFOLLOW_LINKS)) {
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
            // That is what was wanted.
        }
    }

    public Path path() {
        return path;
    }

    /** Gives up the claim, and leaves the folder. */
    @Override
    public void close() throws IOException {
        lock.close();
        HELD.remove(path);
    }
}
