package io.tailrace.stored;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.data.Batch;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.stored.AttemptWriter;
import io.tailrace.internal.stored.CommitLog;
import io.tailrace.internal.stored.CommitRecord;
import java.io.IOException;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/**
 * One attempt of one task. No reader sees any of its rows before it has committed. Calls take turns, and may block on
 * the disk or the storage. A batch's columns match the exchange's by position. A call that throws ends the attempt,
 * since it may have taken part of a batch.
 */
public final class TaskWriter implements AutoCloseable {
    private static final DictionaryProvider NO_DICTIONARIES = new DictionaryProvider.MapDictionaryProvider();

    private final StoredExchange exchange;
    private final CommitLog log;
    private final int task;
    private final String attemptId = CommitRecord.newAttemptId();

    @GuardedBy("this")
    private @Nullable AttemptWriter attempt;

    TaskWriter(StoredExchange exchange, CommitLog log, int task, SpillFolder spill, BufferAllocator allocator) {
        this.exchange = exchange;
        this.log = log;
        this.task = task;
        attempt = new AttemptWriter(exchange.settings, log, task, attemptId, spill, allocator);
    }

    /** The id that this attempt's output will have, if it wins. */
    public String attemptId() {
        return attemptId;
    }

    /** Copies the rows. The caller keeps the vectors, and may reuse them on return. */
    public void write(VectorSchemaRoot rows) throws IOException {
        write(rows, NO_DICTIONARIES);
    }

    /** Copies the rows. The caller keeps the vectors and dictionaries, and may reuse them on return. */
    public synchronized void write(VectorSchemaRoot rows, DictionaryProvider dictionaries) throws IOException {
        AttemptWriter open = take();
        try {
            open.write(rows, dictionaries);
            attempt = open;
        } catch (IOException | RuntimeException | Error e) {
            try (open) {
                throw e;
            }
        }
    }

    /** Takes ownership of the batch, even when it throws. */
    public void write(Batch batch) throws IOException {
        try (batch) {
            write(batch.root(), batch.dictionaries());
        }
    }

    /** Like {@link #commit(byte[])}, with no payload. */
    public TaskCommit commit() throws IOException {
        return commit(new byte[0]);
    }

    /**
     * Makes the rows durable, and commits them unless another attempt of the task is committed. An attempt that loses
     * deletes its data. After an {@link IOException} it may have won or not: {@link ExchangeStore#output} tells.
     *
     * @param payload up to 1 MiB of the caller's, such as the ids of the attempts that were read
     * @throws io.tailrace.error.TaskOutputException if the task has a damaged commit record, which must be discarded first
     */
    public synchronized TaskCommit commit(byte[] payload) throws IOException {
        CommitRecord record;
        try (AttemptWriter open = take()) {
            if (payload.length > CommitRecord.MAX_PAYLOAD_BYTES) {
                throw new IllegalArgumentException("A commit takes a payload of up to " + CommitRecord.MAX_PAYLOAD_BYTES
                        + " bytes, not " + payload.length + ".");
            }
            record = open.finish(exchange.description, payload.clone());
        }
        TaskOutput winner = new TaskOutput(exchange.name(), log.commit(exchange.description, record));
        return new TaskCommit(winner.attemptId().equals(attemptId), winner);
    }

    @GuardedBy("this")
    private AttemptWriter take() {
        AttemptWriter open = attempt;
        if (open == null) {
            throw new IllegalStateException("This attempt of task " + task + " of stored exchange '" + exchange.name()
                    + "' has committed, failed or been closed.");
        }
        attempt = null;
        return open;
    }

    /** Abandons the attempt, unless it has committed. A second call does nothing. */
    @Override
    public synchronized void close() throws IOException {
        if (attempt != null) {
            take().close();
        }
    }
}
