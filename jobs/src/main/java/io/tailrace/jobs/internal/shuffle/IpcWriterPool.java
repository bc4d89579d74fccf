package io.tailrace.jobs.internal.shuffle;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.Source;
import io.tailrace.data.Batch;
import io.tailrace.jobs.internal.arrow.IpcWriter;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.LongAdder;

/**
 * Writes any number of Arrow files at once on a few threads, each of which takes whichever file has a batch waiting.
 *
 * <p>A file keeps its dictionaries in memory until it is finished. While those of all files are over their budget, only
 * the first unfinished file is written, and the exchange spills the lanes of the others.
 */
final class IpcWriterPool implements AutoCloseable {
    private record Lane(Source source, IpcWriter writer) {}

    private final long dictionaryBudgetBytes;
    private final LongAdder dictionaryBytes = new LongAdder();
    private final LongAdder idleNanos = new LongAdder();

    /** An empty element ends the threads. An unfinished lane is here, paused, being written, or waiting for its source. */
    private final BlockingQueue<Optional<Lane>> ready = new LinkedBlockingQueue<>();

    @GuardedBy("this")
    private final Set<Lane> unfinished = new LinkedHashSet<>();

    @GuardedBy("this")
    private final List<Lane> paused = new ArrayList<>();

    IpcWriterPool(long dictionaryBudgetBytes) {
        this.dictionaryBudgetBytes = dictionaryBudgetBytes;
    }

    /** Takes ownership of the writer. Every file is added before the first call of {@link #run}. */
    synchronized void add(Source source, IpcWriter writer) {
        Lane lane = new Lane(source, writer);
        unfinished.add(lane);
        ready.add(Optional.of(lane));
    }

    /** One thread's work. It returns when every file is finished, or when another thread has failed. */
    void run() throws InterruptedException {
        try {
            for (Optional<Lane> lane = take(); lane.isPresent(); lane = take()) {
                if (!pauseIfOverBudget(lane.get())) {
                    writeBatch(lane.get());
                }
            }
        } finally {
            ready.add(Optional.empty());
        }
    }

    /** How long the threads together have waited for rows. */
    long idleNanos() {
        return idleNanos.sum();
    }

    private Optional<Lane> take() throws InterruptedException {
        long startNanos = System.nanoTime();
        Optional<Lane> lane = ready.take();
        idleNanos.add(System.nanoTime() - startNanos);
        return lane;
    }

    private synchronized boolean pauseIfOverBudget(Lane lane) {
        return dictionaryBytes.sum() > dictionaryBudgetBytes
                && !lane.equals(unfinished.iterator().next())
                && paused.add(lane);
    }

    private void writeBatch(Lane lane) {
        try (Batch batch = lane.source.poll()) {
            if (batch != null) {
                long before = lane.writer.dictionaryBytes();
                lane.writer.write(batch.root(), batch.dictionaries());
                dictionaryBytes.add(lane.writer.dictionaryBytes() - before);
            } else if (lane.source.isFinished()) {
                lane.writer.finish();
                dictionaryBytes.add(-lane.writer.dictionaryBytes());
                lane.writer.close();
                lane.source.close();
                finished(lane);
                return;
            }
        }
        var unused = lane.source.ready().whenComplete((done, failure) -> ready.add(Optional.of(lane)));
    }

    private synchronized void finished(Lane lane) {
        unfinished.remove(lane);
        paused.forEach(resumed -> ready.add(Optional.of(resumed)));
        paused.clear();
        if (unfinished.isEmpty()) {
            ready.add(Optional.empty());
        }
    }

    @Override
    public synchronized void close() {
        unfinished.forEach(lane -> lane.writer.close());
    }
}
