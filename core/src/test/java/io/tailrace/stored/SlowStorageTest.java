package io.tailrace.stored;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.data.Batch;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.stream.LongStream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.junit.jupiter.api.Test;

/** Readers whose requests are in progress on other threads. */
class SlowStorageTest extends StoreFixture {
    private final StoredExchange merging = keys(Partitioning.gather(), 1)
            .mergeBy(List.of(SortKey.ascending("k")))
            .compression(Compression.NONE)
            .readerBufferBytes(4096)
            .build();
    private final MemoryStorage storage = new MemoryStorage();
    private final Semaphore requests = new Semaphore(0);
    private final CompletableFuture<Boolean> answer = new CompletableFuture<>();

    /** From then on, each request waits for the answer. */
    private List<TaskOutput> commitTasks(int tasks, int rows) throws IOException {
        store.close();
        store = remote(storage);
        List<TaskOutput> outputs = new ArrayList<>();
        for (int task = 0; task < tasks; task++) {
            outputs.add(
                    commit(merging, task, LongStream.range(0, rows).toArray()).output());
        }
        storage.hook = step -> {
            requests.release();
            if (!answer.join()) {
                throw new IOException("The storage is down.");
            }
        };
        return outputs;
    }

    private static void startUntil(Thread.State state, Runnable work) throws InterruptedException {
        Thread thread = new Thread(work);
        thread.start();
        while (thread.isAlive() && thread.getState() != state) {
            Thread.sleep(1);
        }
    }

    @Test
    void aMergeFetchesAheadInEveryTask() throws Exception {
        List<TaskOutput> outputs = commitTasks(5, 10_000);

        try (PartitionReader reader = store.openReader(merging, outputs, 0, 1, allocator)) {
            try {
                requests.acquire(10);
            } finally {
                answer.complete(true);
            }
            long rows = 0;
            for (Batch batch = reader.take(); batch != null; batch = reader.take()) {
                rows += batch.rowCount();
                batch.close();
            }
            assertThat(rows).isEqualTo(50_000);
        }
    }

    @Test
    void closingWaitsOnlyForTheRequestsThatHaveBeenSent() throws Exception {
        List<TaskOutput> outputs = commitTasks(100, 1);
        FutureTask<Boolean> closing =
                new FutureTask<>(store.openReader(merging, outputs, 0, 1, allocator)::close, true);
        requests.acquire(16);

        startUntil(Thread.State.WAITING, closing);
        answer.complete(false);
        closing.get();

        assertThat(requests.availablePermits()).isZero();
    }

    @Test
    void aFailureOfTheStorageBlamesNoTask() throws IOException {
        List<TaskOutput> outputs = commitTasks(3, 1);
        answer.complete(false);

        assertThatThrownBy(() -> read(merging, outputs, 0, 1))
                .isInstanceOf(IOException.class)
                .hasMessage("The storage is down.");
    }

    @Test
    void aReaderThatIsClosedDuringALoadDoesNotReportItsEnd() throws Exception {
        List<TaskOutput> outputs = commitTasks(1, 1);
        ArrowReader reader = store.openReader(merging, outputs, 0, 1, allocator).asReader();
        FutureTask<Boolean> loading = new FutureTask<>(reader::loadNextBatch);
        FutureTask<Boolean> closing = new FutureTask<>(() -> {
            reader.close();
            return true;
        });

        startUntil(Thread.State.WAITING, loading);
        startUntil(Thread.State.BLOCKED, closing);
        answer.complete(true);
        closing.get();

        assertThatThrownBy(loading::get).hasRootCauseMessage("The reader has been closed.");
    }
}
