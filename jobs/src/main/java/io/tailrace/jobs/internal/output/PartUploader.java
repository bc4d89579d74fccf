package io.tailrace.jobs.internal.output;

import static java.util.Objects.requireNonNull;

import io.tailrace.internal.storage.ObjectStore;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.ReopeningFileChannel;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.worker.TaskRunner;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.jobs.internal.worker.WorkerResources;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a worker's files into multipart uploads as they are written. A part waits in the temporary folder until a
 * background thread has sent it, and writers wait while too much is waiting. Thread-safe.
 */
final class PartUploader {
    private static final int THREADS = 16;

    /** Bounds the number of small files that wait. */
    private static final int MIN_CHARGE_BYTES = 256 << 10;

    private static final long MAX_WAITING_BYTES = 64 << 20;
    private static final long POLL_MILLIS = 200;
    private static final long STOP_MILLIS = 2_000;

    private final WorkerContext context;
    private final ObjectStore store;
    private final String prefix;
    private final String token;
    private final int budgetBytes;
    private final Semaphore budget;
    private final Map<String, UploadChannel> files = new ConcurrentHashMap<>();
    private final AtomicReference<@Nullable IOException> failure = new AtomicReference<>();
    private final ExecutorService senders =
            Executors.newFixedThreadPool(THREADS, task -> TaskRunner.newThread("tailrace-upload", task));

    PartUploader(WorkerContext context, ObjectStore store, String prefix, String token) {
        this.context = context;
        this.store = store;
        this.prefix = prefix;
        this.token = token;
        WorkerResources resources = context.resources();
        // The HTTP client may hold a part on the heap while it sends it.
        long bytes = Math.min(resources.stagingBytes() / 4, resources.duckDbBytes() / 16);
        budgetBytes = (int) Math.max(MIN_CHARGE_BYTES, Math.min(MAX_WAITING_BYTES, bytes));
        budget = new Semaphore(budgetBytes, true);
    }

    WritableByteChannel create(String name) {
        UploadChannel file = new UploadChannel(prefix + name);
        files.put(name, file);
        return file;
    }

    void finish(String name) throws IOException {
        requireNonNull(files.get(name)).sendPart();
    }

    /** Waits until every part is sent, and returns the files with their uploads. */
    List<WrittenFile> await(List<WrittenFile> written) throws IOException {
        acquire(budgetBytes);
        senders.shutdown();
        return written.stream()
                .map(file -> requireNonNull(files.get(file.name())).describe(file))
                .toList();
    }

    /** Sends nothing more, and returns the uploads that have been started. */
    List<ObjectStore.Upload> stop() {
        failure.compareAndSet(null, new IOException("the job has failed"));
        senders.shutdown();
        try {
            var unused = senders.awaitTermination(STOP_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return files.values().stream()
                .flatMap(file -> Stream.ofNullable(file.upload))
                .toList();
    }

    private void acquire(int bytes) throws IOException {
        try {
            do {
                context.keepAlive();
                checkNotFailed();
            } while (!budget.tryAcquire(bytes, POLL_MILLIS, TimeUnit.MILLISECONDS));
            checkNotFailed();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw JobErrors.explain(e);
        }
    }

    private void checkNotFailed() throws IOException {
        IOException cause = failure.get();
        if (cause != null) {
            throw cause;
        }
    }

    /** One thread at a time writes to it, while the senders take its finished parts. */
    private final class UploadChannel implements WritableByteChannel {
        private final String location;
        private final Map<Integer, String> tags = new ConcurrentHashMap<>();
        private volatile ObjectStore.@Nullable Upload upload;
        private @Nullable ReopeningFileChannel part;
        private int partIndex;
        private int partBytes;

        UploadChannel(String location) {
            this.location = location;
        }

        @Override
        public int write(ByteBuffer bytes) throws IOException {
            if (partBytes == ObjectStore.partBytes(partIndex)) {
                sendPart();
            }
            int room = Math.min(bytes.remaining(), ObjectStore.partBytes(partIndex) - partBytes);
            int count;
            try {
                count = part().write(bytes.slice(bytes.position(), room));
            } catch (IOException e) {
                throw OutputFolder.cannotStage(context, e);
            }
            bytes.position(bytes.position() + count);
            partBytes += count;
            return count;
        }

        private ReopeningFileChannel part() throws IOException {
            if (part == null) {
                part = new ReopeningFileChannel(context.temp().resolve("upload-" + context.nextTempId()));
            }
            return part;
        }

        void sendPart() throws IOException {
            if (partIndex == ObjectStore.MAX_PARTS) {
                throw JobException.refused(location + " would be over 400 GiB: give --max-file-size.");
            }
            Path file = part().path();
            close();
            int index = partIndex++;
            int bytes = partBytes;
            part = null;
            partBytes = 0;
            int charge = Math.min(budgetBytes, Math.max(MIN_CHARGE_BYTES, bytes));
            acquire(charge);
            senders.execute(() -> {
                try {
                    checkNotFailed();
                    tags.put(index, store.uploadPart(started(), index, () -> open(file), bytes));
                    Files.delete(file);
                } catch (IOException | RuntimeException | Error e) {
                    failure.compareAndSet(null, e instanceof IOException io ? io : new IOException(e));
                } finally {
                    budget.release(charge);
                }
            });
        }

        private synchronized ObjectStore.Upload started() throws IOException {
            ObjectStore.Upload started = upload;
            if (started == null) {
                started = store.startUpload(location, token);
                upload = started;
            }
            return started;
        }

        WrittenFile describe(WrittenFile file) {
            List<String> inOrder = IntStream.range(0, partIndex)
                    .mapToObj(index -> requireNonNull(tags.get(index)))
                    .toList();
            return new WrittenFile(
                    file.name(),
                    file.rows(),
                    file.bytes(),
                    requireNonNull(upload).id(),
                    inOrder);
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() throws IOException {
            if (part != null) {
                part.close();
            }
        }
    }

    private static InputStream open(Path file) {
        try {
            return Files.newInputStream(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
