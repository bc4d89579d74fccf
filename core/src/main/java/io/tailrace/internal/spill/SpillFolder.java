package io.tailrace.internal.spill;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** Where a node spills, and how much it may. Thread-safe. */
public final class SpillFolder {
    private final Path folder;
    private final long quotaBytes;
    private final Duration delay;

    @GuardedBy("this")
    private long usedBytes;

    public SpillFolder(Path folder, long quotaBytes, Duration delay) {
        this.folder = folder;
        this.quotaBytes = quotaBytes;
        this.delay = delay;
        if (!Files.isDirectory(folder) || !Files.isWritable(folder)) {
            throw new ExchangeException(
                    Kind.CONFIGURATION, "Cannot spill to " + folder + ": it is not a folder that can be written.");
        }
    }

    /** How long a lane must go unread before it is spilled. */
    public long delayNanos() {
        return delay.toNanos();
    }

    public long quotaBytes() {
        return quotaBytes;
    }

    public synchronized long usedBytes() {
        return usedBytes;
    }

    synchronized boolean tryUse(long bytes) {
        boolean fits = bytes <= quotaBytes - usedBytes;
        if (fits) {
            usedBytes += bytes;
        }
        return fits;
    }

    synchronized void giveBack(long bytes) {
        usedBytes -= bytes;
    }

    /** A file that only this user can read. On POSIX it has no name from here on, so not even a crash leaves it behind. */
    RandomAccessFile newFile() throws IOException {
        File name = Files.createTempFile(folder, "tailrace-", ".spill").toFile();
        try {
            return new RandomAccessFile(name, "rw") {
                @Override
                public void close() throws IOException {
                    super.close();
                    name.delete(); // For systems that cannot delete an open file.
                }
            };
        } finally {
            name.delete();
        }
    }

    ExchangeException failure(String action, IOException cause) {
        String reason = cause.getMessage() == null ? cause.toString() : cause.getMessage();
        return new ExchangeException(
                Kind.SPILL, "Cannot " + action + " a spill file in " + folder + ": " + reason + ".", cause);
    }
}
