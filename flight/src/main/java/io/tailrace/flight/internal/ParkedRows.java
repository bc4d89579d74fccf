package io.tailrace.flight.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.protobuf.UnsafeByteOperations;
import io.tailrace.data.Batch;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * An idle exchange's rows, as the messages that its readers will be sent. They are on the heap, where a small one takes
 * little, and are charged to an allocator all the same. Thread-safe.
 */
final class ParkedRows implements AutoCloseable {
    /** Estimates of the heap's objects: for a message, for an exchange, and for each byte of its serialized schema. */
    private static final int MESSAGE_BYTES = 192;

    private static final int EXCHANGE_BYTES = 2048;
    private static final int BYTES_PER_SCHEMA_BYTE = 8;

    /** A batch, after the dictionaries that it needs. */
    record Entry(List<FlightData> messages, int rows, long bytes) {}

    private final BufferAllocator account;

    @GuardedBy("this")
    private final Map<Integer, Queue<Entry>> byPartition = new HashMap<>();

    @GuardedBy("this")
    private long chargedBytes;

    @GuardedBy("this")
    private boolean schemaCharged;

    @GuardedBy("this")
    private boolean closed;

    ParkedRows(BufferAllocator account) {
        this.account = account;
    }

    /** Returns whether there is room for about this much more. The first time that there is, the exchange is charged. */
    synchronized boolean admit(Schema schema, long rowBytes) {
        long ownBytes =
                schemaCharged ? 0 : EXCHANGE_BYTES + (long) BYTES_PER_SCHEMA_BYTE * schema.serializeAsMessage().length;
        if (closed || account.getHeadroom() <= ownBytes + rowBytes) {
            return false;
        }
        schemaCharged = true;
        charge(ownBytes);
        return true;
    }

    /** Copies one partition's batches. */
    final class Writer {
        private final int partition;
        private final List<FlightData> messages = new ArrayList<>();
        private final BatchEncoder encoder;

        Writer(Schema schema, int partition) {
            this.partition = partition;
            encoder = new BatchEncoder(
                    schema,
                    message -> messages.add(message.toBuilder()
                            .setDataBody(UnsafeByteOperations.unsafeWrap(
                                    message.getDataBody().toByteArray()))
                            .build()));
        }

        /** Borrows the batch. It is never refused, since its source cannot take it back. */
        void write(Batch batch) {
            messages.clear();
            encoder.write(batch);
            long bytes = messages.stream()
                    .mapToLong(message -> MESSAGE_BYTES + message.getSerializedSize())
                    .sum();
            add(partition, new Entry(List.copyOf(messages), batch.rowCount(), bytes));
        }
    }

    private synchronized void add(int partition, Entry entry) {
        if (!closed) {
            charge(entry.bytes());
            byPartition.computeIfAbsent(partition, key -> new ArrayDeque<>(1)).add(entry);
        }
    }

    synchronized boolean has(int partition) {
        return byPartition.containsKey(partition);
    }

    /** Removes the partition's first batch, if it has one. */
    synchronized @Nullable Entry poll(int partition) {
        Queue<Entry> entries = byPartition.get(partition);
        if (entries == null) {
            return null;
        }
        Entry first = entries.remove();
        if (entries.isEmpty()) {
            byPartition.remove(partition);
        }
        release(first.bytes());
        return first;
    }

    synchronized void discard(int partition) {
        Queue<Entry> entries = byPartition.remove(partition);
        if (entries != null) {
            entries.forEach(entry -> release(entry.bytes()));
        }
    }

    @GuardedBy("this")
    private void charge(long bytes) {
        var unused = account.forceAllocate(bytes);
        chargedBytes += bytes;
    }

    @GuardedBy("this")
    private void release(long bytes) {
        account.releaseBytes(bytes);
        chargedBytes -= bytes;
    }

    @Override
    public synchronized void close() {
        closed = true;
        byPartition.clear();
        release(chargedBytes);
    }
}
