package io.tailrace;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.internal.filter.FilterKernel;
import io.tailrace.internal.filter.FilterKeySet;
import io.tailrace.spec.Partitioning;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/**
 * The keys of a join's build side, as a Bloom filter with each column's minimum, maximum and null flag, with which
 * sinks and sources drop probe rows that cannot match. It is built in {@linkplain Part parts} on any members, and
 * applies once every part on every member has finished. Until then, or if that never happens, all rows pass.
 * Thread-safe.
 *
 * <p>Keys match as they do under {@link Partitioning#hash}: by value, whatever their width or encoding, and null with
 * null. Columns whose equal values hash differently, such as integers and floats, pass unchecked.
 */
public final class RuntimeFilter {
    private static final int DEFAULT_MAX_BYTES = 2 << 20;

    private static final int MIN_BYTES = 32;
    private static final int MAX_BYTES = 16 << 20;

    /** Each member holds every member's share until it merges them. */
    private static final int MAX_TOTAL_BYTES = 256 << 20;

    private final Query query;
    private final String name;
    private final int parts;
    private final int maxBytes;
    private final CompletableFuture<Optional<FilterKeySet>> merged = new CompletableFuture<>();
    private final CompletableFuture<Boolean> arrived = merged.thenApply(Optional::isPresent);

    @GuardedBy("this")
    private @Nullable FilterKeySet local;

    @GuardedBy("this")
    private int partsBegun;

    @GuardedBy("this")
    private int partsEnded;

    @GuardedBy("this")
    private boolean cutShort;

    private RuntimeFilter(Query query, String name, int parts, int maxBytes) {
        this.query = query;
        this.name = name;
        this.parts = parts;
        this.maxBytes = maxBytes;
        local = new FilterKeySet(maxBytes);
    }

    /** Like {@link #open(Query, String, int, int)}, with 2 MiB, which is enough for about 1.8 million distinct keys. */
    public static RuntimeFilter open(Query query, String name, int parts) {
        return open(query, name, parts, DEFAULT_MAX_BYTES);
    }

    /**
     * Opens this member's end of a filter. Every member opens it once, with the same name and size.
     *
     * @param parts how many parts this member builds, which may be none
     * @param maxBytes the Bloom filter's greatest size on the heap, from 32 bytes to 16 MiB, rounded down to a power of
     *     two, and to 256 MiB over all members. If so many keys come that 2% of other keys would pass, only the
     *     minimums and maximums are kept.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    public static RuntimeFilter open(Query query, String name, int parts, int maxBytes) {
        if (parts < 0 || maxBytes < MIN_BYTES || maxBytes > MAX_BYTES) {
            throw new IllegalArgumentException("Filter '" + name + "' needs zero or more parts and from " + MIN_BYTES
                    + " to " + MAX_BYTES + " bytes, not " + parts + " and " + maxBytes + ".");
        }
        RuntimeFilter filter = new RuntimeFilter(
                query,
                name,
                parts,
                Math.min(maxBytes, MAX_TOTAL_BYTES / query.members().size()));
        query.outcome().whenComplete((ignored, failure) -> filter.giveUp());
        if (parts == 0) {
            filter.publish();
        }
        return filter;
    }

    public String name() {
        return name;
    }

    /** Begins one of this member's parts, whose keys are these top-level columns. Finish or close it. */
    public synchronized Part newPart(List<String> columns) {
        if (local == null || partsBegun == parts) {
            throw new IllegalStateException("Filter '" + name + "' was opened with only " + parts + " parts here.");
        }
        Part part = new Part(new Partitioning.Hash(columns), local);
        partsBegun++;
        return part;
    }

    /**
     * Completes with true when the filter has arrived, and with false when it never will: a part was closed
     * unfinished, a member has left or the query has ended. It waits for every part to end, so bound any wait for it.
     */
    public CompletableFuture<Boolean> arrival() {
        return Waits.ownCopy(arrived);
    }

    /** Waits for {@link #arrival()} at most this long, and returns whether the filter is there. */
    public boolean await(Duration limit) throws InterruptedException {
        try {
            return merged.get(TimeUnit.NANOSECONDS.convert(limit), TimeUnit.NANOSECONDS)
                    .isPresent();
        } catch (ExecutionException | TimeoutException e) {
            return false;
        }
    }

    /** Null until the whole filter is here. */
    @Nullable
    FilterKeySet keys() {
        return merged.getNow(Optional.empty()).orElse(null);
    }

    private void partEnded(boolean whole) {
        synchronized (this) {
            cutShort |= !whole;
            if (++partsEnded < parts) {
                return;
            }
        }
        publish();
    }

    /** This member's encoded keys, or an empty array if a part was closed unfinished. */
    private synchronized byte[] takeLocal() {
        FilterKeySet keys = local;
        local = null;
        return keys == null || cutShort ? new byte[0] : keys.encode();
    }

    /** An all-gather's value is bounded, so a large filter goes as several. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback does not throw.
    private void publish() {
        byte[] bytes = takeLocal();
        if (merged.isDone()) {
            return;
        }
        int count = Integer.highestOneBit(maxBytes) / Query.MAX_GATHER_BYTES + 1;
        List<CompletableFuture<List<byte[]>>> pieces = new ArrayList<>();
        for (int piece = 0; piece < count; piece++) {
            int from = Math.min(bytes.length, piece * Query.MAX_GATHER_BYTES);
            int to = Math.min(bytes.length, from + Query.MAX_GATHER_BYTES);
            pieces.add(query.allGatherAsync(
                    "tailrace.filter " + name + " #" + piece, Arrays.copyOfRange(bytes, from, to)));
        }
        Waits.allOf(pieces.stream()).whenComplete((ignored, failure) -> {
            if (failure == null && pieces.get(0).join().stream().allMatch(share -> share.length > 0)) {
                merge(pieces.stream().map(CompletableFuture::join).toList());
            } else {
                giveUp();
            }
        });
    }

    private void merge(List<List<byte[]>> pieces) {
        try {
            merged.complete(Optional.of(FilterKeySet.merge(
                    maxBytes,
                    IntStream.range(0, query.members().size())
                            .mapToObj(rank -> join(pieces, rank))
                            .iterator())));
        } catch (RuntimeException e) {
            query.fail(new ExchangeException(
                    ExchangeException.Kind.MISMATCH, "Filter '" + name + "' cannot be merged. " + e.getMessage(), e));
        }
    }

    private static byte[] join(List<List<byte[]>> pieces, int rank) {
        ByteBuffer whole = ByteBuffer.allocate(
                pieces.stream().mapToInt(piece -> piece.get(rank).length).sum());
        pieces.forEach(piece -> whole.put(piece.get(rank)));
        return whole.array();
    }

    private void giveUp() {
        merged.complete(Optional.empty());
    }

    /** The keys that one driver sees. One thread at a time may use it. */
    public final class Part implements AutoCloseable {
        private final Partitioning.Hash keys;
        private final KeyColumns columns;
        private @Nullable FilterKeySet target;
        private @Nullable FilterKernel reader;

        private Part(Partitioning.Hash keys, FilterKeySet target) {
            this.keys = keys;
            this.target = target;
            columns = new KeyColumns(keys.columns());
        }

        /** Like {@link #add(VectorSchemaRoot, DictionaryProvider)}, where no key is dictionary-encoded. */
        public void add(VectorSchemaRoot rows) {
            add(rows, new DictionaryProvider.MapDictionaryProvider());
        }

        /**
         * Adds the keys of a batch, which the caller keeps. All batches of a part have the same types of key.
         *
         * @throws IllegalArgumentException naming a column that is missing, cannot be a key, or is not valid Arrow
         */
        public void add(VectorSchemaRoot rows, DictionaryProvider dictionaries) {
            if (target == null) {
                throw new IllegalStateException("This part of filter '" + name + "' has finished.");
            }
            if (reader == null) {
                reader = new FilterKernel(columns.layout(rows.getSchema(), dictionaries, keys), keys.columns());
            }
            reader.addTo(target, columns.pick(rows), dictionaries);
        }

        /** Says that this part has all its keys. It does not wait, and does nothing once the part has ended. */
        public void finish() {
            if (target != null) {
                target = null;
                partEnded(true);
            }
        }

        /** Does nothing after {@link #finish}. Before it, no member will get the filter, and their waits for it end. */
        @Override
        public void close() {
            if (target != null) {
                target = null;
                try {
                    partEnded(false);
                } catch (IllegalStateException finishing) {
                    // This member shares nothing more, which the others learn when it is done.
                    giveUp();
                }
            }
        }
    }
}
