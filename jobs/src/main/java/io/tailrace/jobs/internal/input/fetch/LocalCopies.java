package io.tailrace.jobs.internal.input.fetch;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.worker.TaskRunner;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/**
 * One worker's temporary copies of input, for DuckDB, which reads only whole local files. Thread-safe.
 *
 * <p>A copy is in use while it is leased. One that was kept is deleted with its last lease. Any other is a cache, and is
 * deleted to make room. With a spill quota the copies take at most half of DuckDB's part of it, and what they take is withheld from DuckDB.
 */
public final class LocalCopies implements AutoCloseable {
    /** Room for two ranges of text, whatever the quota. */
    private static final long MIN_LIMIT_BYTES = 40 << 20;

    private static final long MAX_CACHE_BYTES = 256 << 20;
    private static final int MAX_CACHED_COPIES = 1024;
    private static final int MAX_NAME_CHARS = 80;
    private static final long WAIT_MILLIS = 100;
    private static final Map<WorkerContext, LocalCopies> BY_WORKER = new ConcurrentHashMap<>();

    private final WorkerContext context;
    private final long limitBytes;
    private final long cacheBytes;
    private final AtomicInteger names = new AtomicInteger();

    /** The copies that are not kept, oldest first. */
    @GuardedBy("this")
    private final Map<Object, Copy> copies = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<Object, Copy> kept = new HashMap<>();

    @GuardedBy("this")
    private final List<Thread> prefetchers = new ArrayList<>();

    @GuardedBy("this")
    private long heldBytes;

    @GuardedBy("this")
    private long keptBytes;

    @GuardedBy("this")
    private long peakBytes;

    /** What earlier tables were told that they could keep. */
    @GuardedBy("this")
    private long promisedBytes;

    /** Creates a copy's file. */
    @FunctionalInterface
    public interface Content {
        void writeTo(Path target) throws IOException;
    }

    /**
     * What to copy.
     *
     * @param key equal for copies with the same content
     * @param source the input's name, for messages
     * @param bytes how much disk it takes
     */
    public record Request(Object key, String source, long bytes, Content content) {}

    /** A copy, which may be deleted once {@code release} has run. */
    public record Lease(Path path, Runnable release) {}

    private static final class Copy {
        final Request request;
        final Path path;
        final CompletableFuture<Void> written = new CompletableFuture<>();
        int leases;
        boolean everLeased;

        Copy(Request request, Path path) {
            this.request = request;
            this.path = path;
        }
    }

    /** The worker's, which all its tables share and which is closed with it. */
    public static LocalCopies of(WorkerContext context) {
        return BY_WORKER.computeIfAbsent(context, worker -> {
            LocalCopies copies = new LocalCopies(worker);
            worker.onClose(copies);
            return copies;
        });
    }

    private LocalCopies(WorkerContext context) {
        this.context = context;
        limitBytes = Math.max(MIN_LIMIT_BYTES, context.resources().spillBytes().orElse(Long.MAX_VALUE) / 2);
        cacheBytes = Math.min(MAX_CACHE_BYTES, limitBytes);
    }

    /** Whether this worker has room to keep so much. The others may share its disk. */
    public synchronized boolean mayKeep(long bytes) throws IOException {
        long promised = promisedBytes + bytes;
        boolean fits = promised <= limitBytes * 0.9
                && promised
                        <= Files.getFileStore(context.temp()).getUsableSpace()
                                / 2
                                / context.options().workers().count();
        promisedBytes = fits ? promised : promisedBytes;
        return fits;
    }

    /** A name for a new temporary file. It ends like the input's, since DuckDB's errors quote it. */
    public Path newPath(String source) {
        String name = source.replaceAll("[^A-Za-z0-9.=-]+", "_");
        return context.temp()
                .resolve("input-" + names.incrementAndGet() + "-"
                        + name.substring(Math.max(0, name.length() - MAX_NAME_CHARS)));
    }

    /** Makes the copy unless it is there. It waits for other leases to end if the quota has no room. */
    public Lease lease(Request request) {
        Copy copy;
        boolean isNew = false;
        synchronized (this) {
            while (!kept.containsKey(request.key)
                    && !copies.containsKey(request.key)
                    && !makeRoom(request.bytes, request.source)) {
                awaitRelease();
            }
            copy = kept.getOrDefault(request.key, copies.get(request.key));
            if (copy == null) {
                copy = add(request);
                isNew = true;
            }
            copy.leases++;
            copy.everLeased = true;
        }
        if (isNew) {
            write(copy);
        }
        Copy leased = copy;
        try {
            copy.written.join();
        } catch (CompletionException e) {
            release(leased);
            throw JobErrors.explain(e);
        }
        return new Lease(copy.path, () -> release(leased));
    }

    /** Like {@link #lease}, for a lease that nothing should wait for, since it lasts until a task or the job ends. */
    public Lease keep(Request request) {
        Lease lease = lease(request);
        synchronized (this) {
            Copy copy = copies.get(request.key);
            if (copy != null && copy.path.equals(lease.path)) {
                copies.remove(request.key);
                kept.put(request.key, copy);
                keptBytes += request.bytes;
            }
        }
        return lease;
    }

    /** Counts bytes that the caller is about to write to a file from {@link #newPath}, which stay until it is {@linkplain #discard discarded}. */
    public synchronized void reserve(long bytes, String source) {
        while (!makeRoom(bytes, source)) {
            awaitRelease();
        }
        keptBytes += bytes;
        hold(bytes);
    }

    /** Deletes a file, for which so many bytes were reserved or kept. */
    public synchronized void discard(Path file, long bytes) {
        try {
            Files.deleteIfExists(file);
        } catch (IOException e) {
            throw JobErrors.explain(e);
        }
        keptBytes -= bytes;
        heldBytes -= bytes;
        notifyAll();
    }

    /** Starts to make the copy in the background, if it fits in the cache. A failure is thrown when it is leased. */
    public synchronized void prefetch(Request request) {
        if (!copies.containsKey(request.key) && !kept.containsKey(request.key)) {
            evict(request.bytes, copy -> copy.everLeased);
            if (heldBytes - keptBytes + request.bytes <= cacheBytes && heldBytes + request.bytes <= limitBytes) {
                Copy copy = add(request);
                Thread thread = TaskRunner.newThread("tailrace-prefetch", () -> write(copy));
                thread.start();
                prefetchers.removeIf(other -> !other.isAlive());
                prefetchers.add(thread);
            }
        }
    }

    @GuardedBy("this")
    private boolean makeRoom(long bytes, String source) {
        if (bytes > limitBytes - keptBytes) {
            throw JobException.failed("There is no room to copy " + source + " to --temp: worker " + context.rank()
                    + " needs at least " + ((keptBytes + bytes + (1 << 20) - 1) >> 20) + "M for its input, and has "
                    + (limitBytes >> 20)
                    + "M of --spill-quota. Raise the quota.");
        }
        evict(bytes, copy -> copy.everLeased);
        if (heldBytes + bytes > limitBytes) {
            evict(bytes, copy -> true);
        }
        return heldBytes + bytes <= limitBytes;
    }

    @GuardedBy("this")
    private void evict(long wantedBytes, Predicate<Copy> mayGo) {
        Iterator<Copy> oldest = copies.values().iterator();
        while (oldest.hasNext()
                && (heldBytes + wantedBytes > Math.min(limitBytes, keptBytes + cacheBytes)
                        || copies.size() > MAX_CACHED_COPIES)) {
            Copy copy = oldest.next();
            if (copy.leases == 0 && copy.written.isDone() && mayGo.test(copy)) {
                try {
                    Files.deleteIfExists(copy.path);
                } catch (IOException e) {
                    throw JobErrors.explain(e);
                }
                oldest.remove();
                heldBytes -= copy.request.bytes;
            }
        }
    }

    /** A wait is no progress, so the job's stall check ends one that would last. */
    @GuardedBy("this")
    @SuppressWarnings("WaitNotInLoop") // The callers loop.
    private void awaitRelease() {
        context.duckDb().checkNotCancelled();
        try {
            wait(WAIT_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw JobErrors.explain(e);
        }
    }

    @GuardedBy("this")
    private Copy add(Request request) {
        hold(request.bytes);
        Copy copy = new Copy(request, newPath(request.source));
        copies.put(request.key, copy);
        return copy;
    }

    @GuardedBy("this")
    private void hold(long bytes) {
        heldBytes += bytes;
        if (heldBytes > peakBytes) {
            peakBytes = heldBytes;
            context.resources().spillBytes().ifPresent(this::withholdFromDuckDb);
        }
    }

    private synchronized void withholdFromDuckDb(long spillBytes) {
        context.duckDb().set("max_temp_directory_size", Math.max(spillBytes - peakBytes, (spillBytes + 1) / 2) + "B");
    }

    private void write(Copy copy) {
        try {
            copy.request.content.writeTo(copy.path);
            copy.written.complete(null);
        } catch (IOException e) {
            copy.written.completeExceptionally(cannotCopy(copy.request.source, e));
        } catch (RuntimeException | Error e) {
            copy.written.completeExceptionally(e);
        }
    }

    private synchronized void release(Copy copy) {
        copy.leases--;
        if (copy.leases == 0 && kept.remove(copy.request.key, copy)) {
            discard(copy.path, copy.request.bytes);
        }
        notifyAll();
    }

    public static JobException cannotCopy(String source, IOException cause) {
        return JobException.failed(
                "Cannot copy " + source + " to --temp (" + JobErrors.reason(cause)
                        + "): make room there, or choose another.",
                cause);
    }

    /** Waits for the copies that are being made. The files go with the worker's folder. */
    @Override
    public void close() {
        BY_WORKER.remove(context);
        List<Thread> running;
        synchronized (this) {
            running = List.copyOf(prefetchers);
        }
        running.forEach(Waits::joinUninterruptibly);
    }
}
