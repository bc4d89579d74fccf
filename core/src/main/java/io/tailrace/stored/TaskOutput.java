package io.tailrace.stored;

import io.tailrace.internal.stored.CommitRecord;
import io.tailrace.internal.stored.CommittedAttempt;
import org.jspecify.annotations.Nullable;

/** One committed attempt of a task: an immutable handle, which goes on naming that attempt after it is discarded. */
public final class TaskOutput {
    private final String exchange;
    final CommittedAttempt attempt;

    TaskOutput(String exchange, CommittedAttempt attempt) {
        this.exchange = exchange;
        this.attempt = attempt;
    }

    /** The name of the stored exchange. */
    public String exchange() {
        return exchange;
    }

    public int task() {
        return attempt.record().task();
    }

    /** 32 hexadecimal digits, which no other attempt of any task has. */
    public String attemptId() {
        return attempt.record().attemptId();
    }

    /** The rows that were written. */
    public long rows() {
        return attempt.record().end().rows();
    }

    /** Their size in memory. */
    public long bytes() {
        return attempt.record().end().rawBytes();
    }

    /** Their size in the store, without the index. */
    public long storedBytes() {
        return attempt.record().end().offset();
    }

    /** A copy of the bytes that were given to {@link TaskWriter#commit(byte[])}. */
    public byte[] payload() {
        return attempt.record().payload().clone();
    }

    /** The handle for another process, which can then read this attempt without looking it up. It has the payload. */
    public byte[] toBytes() {
        return attempt.record().encode(exchange + "/" + attempt.dataVersion());
    }

    /** Reverses {@link #toBytes}. Throws an {@link IllegalArgumentException} for any other bytes. */
    public static TaskOutput fromBytes(byte[] bytes) {
        CommitRecord.Decoded decoded = CommitRecord.decode(bytes, "A task's output");
        String[] names =
                decoded == null ? new String[0] : decoded.descriptionText().split("/", 2);
        if (decoded == null || names.length != 2) {
            throw new IllegalArgumentException("These bytes are damaged, or did not come from TaskOutput.toBytes.");
        }
        return new TaskOutput(StoredExchange.checkName(names[0]), new CommittedAttempt(decoded.record(), names[1]));
    }

    /** Whether it is the same attempt. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TaskOutput that && attemptId().equals(that.attemptId());
    }

    @Override
    public int hashCode() {
        return attemptId().hashCode();
    }

    @Override
    public String toString() {
        return "attempt " + attemptId() + " of task " + task() + " of " + exchange;
    }
}
