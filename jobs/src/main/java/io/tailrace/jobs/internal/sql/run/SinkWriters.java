package io.tailrace.jobs.internal.sql.run;

import io.tailrace.Sink;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.worker.TaskRunner;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.jspecify.annotations.Nullable;

/**
 * Partitions a stage's batches on several threads while the stage's own thread fetches the next. Each thread has a sink
 * for each of the stage's exchanges, and holds one batch. With a single set of sinks, the caller writes them itself, and
 * the rows keep their order. For one caller.
 */
final class SinkWriters implements AutoCloseable {
    private final List<List<Sink>> drivers;
    private final BufferAllocator allocator;
    private final BlockingQueue<List<Sink>> idle;
    private final String name = Thread.currentThread().getName() + "-sink";
    private final ExecutorService threads;
    private volatile @Nullable Throwable failure;

    SinkWriters(List<List<Sink>> drivers, BufferAllocator allocator) {
        this.drivers = drivers;
        this.allocator = allocator;
        this.idle = new ArrayBlockingQueue<>(drivers.size(), false, drivers);
        this.threads = Executors.newFixedThreadPool(drivers.size(), work -> TaskRunner.newThread(name, work));
    }

    /** Waits for a free thread. The batch's buffers are retained, so the caller may load another but not change them. */
    void write(VectorSchemaRoot batch) throws InterruptedException {
        if (drivers.size() == 1) {
            write(batch, drivers.get(0));
            return;
        }
        rethrow();
        List<Sink> sinks = idle.take();
        VectorSchemaRoot shared = VectorSchemaRoot.create(batch.getSchema(), allocator);
        boolean handedOver = false;
        try (ArrowRecordBatch buffers = new VectorUnloader(batch).getRecordBatch()) {
            new VectorLoader(shared).load(buffers);
            threads.execute(() -> {
                try (shared) {
                    write(shared, sinks);
                } catch (InterruptedException | RuntimeException | Error e) {
                    failure = e;
                } finally {
                    idle.add(sinks);
                }
            });
            handedOver = true;
        } finally {
            if (!handedOver) {
                shared.close();
                idle.add(sinks);
            }
        }
    }

    private static void write(VectorSchemaRoot batch, List<Sink> sinks) throws InterruptedException {
        for (Sink sink : sinks) {
            sink.write(batch);
        }
    }

    /** Waits until every batch has been written, and throws if one could not be. */
    void finish() throws InterruptedException {
        List<List<Sink>> all = new ArrayList<>();
        while (all.size() < drivers.size()) {
            all.add(idle.take());
        }
        rethrow();
    }

    private void rethrow() {
        Throwable cause = failure;
        if (cause != null) {
            throw JobErrors.explain(cause);
        }
    }

    /** Waits for the threads, so that no batch outlives the stage. A write ends when its query does. */
    @Override
    public void close() throws InterruptedException {
        threads.shutdown();
        var unused = threads.awaitTermination(Long.MAX_VALUE, TimeUnit.DAYS);
    }
}
