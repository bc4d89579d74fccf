package io.tailrace.internal.stored;

import io.tailrace.error.TaskOutputException;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads ranges and index entries of one committed attempt's data object. Thread-safe. */
final class DataObjectReader {
    /** Two entries that are further apart are read with a request each. */
    private static final int MAX_SKIPPED_ENTRIES = 512;

    /** Whole sections of a data object. */
    record Span(DataObjectReader object, IndexEntry start, IndexEntry end) {
        IndexEntry size() {
            return end.minus(start);
        }

        /** No block of it is larger, stored or decoded. */
        int largestBlockBytes() {
            return (int) Math.min(object.record.largestBlockBytes(), size().rawBytes());
        }
    }

    final CommitRecord record;
    private final CommitLog log;
    private final StoredObject data;

    DataObjectReader(CommitLog log, CommittedAttempt attempt) {
        this.log = log;
        record = attempt.record();
        data = new StoredObject(
                log.dataLocation(record.task(), record.attemptId()), record.dataBytes(), attempt.dataVersion());
    }

    TaskOutputException damaged(String problem, @Nullable Throwable cause) {
        return log.lost(record.task(), record.attemptId(), "is damaged, since " + problem, cause);
    }

    void read(long offset, ByteBuffer into) throws IOException {
        if (data.version().isEmpty()) {
            throw log.lost(record.task(), record.attemptId(), "is missing or has the wrong size", null);
        }
        try {
            log.storage().readFully(data, offset, into);
        } catch (StorageException e) {
            if (e.kind() == StorageException.Kind.CHANGED) {
                throw log.lost(record.task(), record.attemptId(), "has been discarded, deleted or changed", e);
            }
            throw e;
        }
    }

    /** What a reader of these partitions gets, which starts with the replicated rows. No span is empty. */
    List<Span> spans(int from, int to) throws IOException {
        IndexEntry start;
        IndexEntry end;
        if (from > 0 && to < record.partitions() && to - from <= MAX_SKIPPED_ENTRIES) {
            IndexEntry[] entries = entries(from, to);
            start = entries[0];
            end = entries[to - from];
        } else {
            start = entries(from, from)[0];
            end = entries(to, to)[0];
        }
        List<Span> spans = start.equals(record.replicated())
                ? List.of(new Span(this, IndexEntry.START, end))
                : List.of(new Span(this, IndexEntry.START, record.replicated()), new Span(this, start, end));
        return spans.stream().filter(span -> span.size().offset() != 0).toList();
    }

    /** The starts of these partitions, both included. The start of the one after the last is the end of all. */
    IndexEntry[] entries(int first, int last) throws IOException {
        IndexEntry[] entries = new IndexEntry[last - first + 1];
        if (record.replicated().equals(record.end()) || last == 0 || first == record.partitions()) {
            Arrays.fill(entries, last == 0 ? record.replicated() : record.end());
            return entries;
        }
        long offset = record.end().offset() + (long) first * IndexEntry.BYTES;
        ByteBuffer in = ByteBuffer.allocate(entries.length * IndexEntry.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        read(offset, in);
        in.flip();
        DataChecksum checksum = new DataChecksum(record.attemptId());
        for (int i = 0; i < entries.length; i++) {
            int expected = checksum.of(offset + in.position(), in.slice(in.position(), IndexEntry.FIELD_BYTES));
            entries[i] = IndexEntry.read(in);
            if (in.getInt() != expected) {
                throw damaged("its index fails its checksum", null);
            }
        }
        return entries;
    }
}
