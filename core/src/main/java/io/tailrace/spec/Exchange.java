package io.tailrace.spec;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.internal.schema.KeyNames;
import io.tailrace.internal.schema.ResolvedSchema;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * An immutable description of one exchange. Every node that takes part builds one with the same settings, which the nodes
 * compare as it opens. {@link Builder} explains the settings that the accessors return.
 */
public final class Exchange {
    private static final int MAX_PARTITIONS = 1 << 20;
    private static final long MIN_BUFFER_BYTES = 4 << 10;

    private final Builder settings;
    private final ResolvedSchema resolved;
    private final Partitioning partitioning;

    private Exchange(Builder settings, ResolvedSchema resolved, Partitioning partitioning) {
        this.settings = settings;
        this.resolved = resolved;
        this.partitioning = partitioning;
    }

    /**
     * Starts a description. The name is unique within a query. A dictionary-encoded field has the type of its values,
     * as in an IPC message; for the schema of a {@code VectorSchemaRoot}, where it has the type of its indexes, also
     * call {@link Builder#dictionaries}.
     */
    public static Builder builder(String name, Schema schema) {
        return new Builder(name, schema);
    }

    /**
     * Stands for the top-level column at this position, from 0, wherever a key is given by name. It is for schemas in
     * which names repeat or are missing.
     */
    public static String columnAt(int position) {
        Builder.within("column position", position, 0, 999_999_999);
        return KeyNames.at(position);
    }

    public String name() {
        return settings.name;
    }

    /** The schema of the batches. A dictionary-encoded field has the type of its indexes here. */
    public Schema schema() {
        return resolved.schema();
    }

    /** The field of each dictionary's values, by dictionary id. */
    public Map<Long, Field> dictionaryFields() {
        return Collections.unmodifiableMap(resolved.dictionaryFields());
    }

    public Partitioning partitioning() {
        return partitioning;
    }

    /** Empty if it {@linkplain #hasOpenSenders has open senders}. */
    public List<Address> senders() {
        return settings.senders;
    }

    public boolean hasOpenSenders() {
        return settings.openSenders;
    }

    public List<Address> receivers() {
        return settings.receivers;
    }

    public int driversPerReceiver() {
        return settings.driversPerReceiver;
    }

    /** Whether each driver has a lane of its own, picked by the sender. Otherwise a receiver's drivers share one. */
    public boolean isDriverLevel() {
        if (settings.driverLevel != null) {
            return settings.driverLevel;
        }
        return !partitioning.columns().isEmpty() || partitioning instanceof Partitioning.Range;
    }

    /** The number of lanes over all receivers. */
    public int partitions() {
        return receivers().size() * (isDriverLevel() ? driversPerReceiver() : 1);
    }

    public boolean keepsOrder() {
        return settings.keepOrder || isMerging();
    }

    public boolean isMerging() {
        return !settings.mergeKeys.isEmpty();
    }

    public List<SortKey> mergeKeys() {
        return settings.mergeKeys;
    }

    public long offset() {
        return settings.offset;
    }

    public OptionalLong limit() {
        return settings.limit;
    }

    public int batchRows() {
        return settings.batchRows;
    }

    public long receiverBufferBytes() {
        return settings.receiverBufferBytes;
    }

    public long sinkBufferBytes() {
        return settings.sinkBufferBytes;
    }

    public int maxRowBytes() {
        return settings.maxRowBytes;
    }

    public Duration flushDelay() {
        return settings.flushDelay;
    }

    public Compression compression() {
        return settings.compression;
    }

    public ColumnEncoding columnEncoding() {
        return settings.columnEncoding;
    }

    /** A builder that starts with this exchange's settings. */
    public Builder toBuilder() {
        return new Builder(settings);
    }

    /** Whether every accessor returns an equal value. */
    @Override
    public boolean equals(@Nullable Object other) {
        return this == other || (other instanceof Exchange that && values().equals(that.values()));
    }

    @Override
    public int hashCode() {
        return values().hashCode();
    }

    private List<Object> values() {
        return List.of(
                name(),
                schema(),
                resolved.dictionaryFields(),
                partitioning,
                senders(),
                receivers(),
                driversPerReceiver(),
                isDriverLevel(),
                keepsOrder(),
                mergeKeys(),
                offset(),
                limit(),
                batchRows(),
                receiverBufferBytes(),
                sinkBufferBytes(),
                maxRowBytes(),
                flushDelay(),
                compression(),
                columnEncoding());
    }

    @Override
    public String toString() {
        return name() + ": " + partitioning + ", "
                + (hasOpenSenders() ? "open senders" : senders().size()) + " to "
                + receivers().size();
    }

    private void check() {
        require(
                hasOpenSenders() || !senders().isEmpty(),
                "has no senders, so its result could never be known to be complete");
        require(!receivers().isEmpty(), "has no receivers");
        require(
                (long) receivers().size() * driversPerReceiver() <= MAX_PARTITIONS,
                "has more than " + MAX_PARTITIONS + " drivers");
        require(!isMerging() || driversPerReceiver() == 1, "merges, so each receiver must have exactly one driver");
        require(isMerging() || (offset() == 0 && limit().isEmpty()), "has an offset or a limit, but does not merge");
        mergeKeys().forEach(key -> resolved.checkSortKey(key.column()));
        partitioning.columns().forEach(resolved::checkHashKey);
        checkPartitions(partitioning);
    }

    private void checkPartitions(Partitioning partitioning) {
        if (partitioning instanceof Partitioning.Gather) {
            require(partitions() == 1, "gathers, so it must have one receiver with one lane");
        } else if (partitioning instanceof Partitioning.FollowCredit) {
            // Credit is a receiver's, so one stuck driver's lane would take it all from the others.
            require(partitions() == receivers().size(), "follows credit, so a receiver's drivers must share one lane");
        } else if (partitioning instanceof Partitioning.ReplicateNullsAndAny replicating) {
            checkPartitions(replicating.byKey());
        } else if (partitioning instanceof Partitioning.Range range) {
            resolved.checkRange(range.points().keySchema());
            int cut = range.points().partitions();
            require(cut == partitions(), "has " + partitions() + " partitions, but split points for " + cut);
        } else if (partitioning instanceof Partitioning.Bucket bucket) {
            checkBuckets(bucket.partitionOfBucket());
        } else if (partitioning instanceof Partitioning.ExternalBucket bucket) {
            resolved.checkExternalKeys(bucket.columns(), bucket.hash() == HashFunction.SPARK);
            checkBuckets(bucket.partitionOfBucket());
        }
    }

    private void checkBuckets(List<Integer> partitionOfBucket) {
        for (int partition : partitionOfBucket) {
            if (partition < 0 || partition >= partitions()) {
                throw refusal("maps a bucket to partition " + partition + ", but has " + partitions());
            }
        }
    }

    private void require(boolean condition, String problem) {
        if (!condition) {
            throw refusal(problem);
        }
    }

    private IllegalArgumentException refusal(String problem) {
        return new IllegalArgumentException("Exchange '" + name() + "' " + problem + ".");
    }

    /** Collects a description. Not thread-safe. */
    public static final class Builder {
        private final String name;
        private final Schema schema;
        private @Nullable ResolvedSchema resolved;
        private @Nullable Partitioning partitioning;
        private List<Address> senders = List.of();
        private boolean openSenders;
        private List<Address> receivers = List.of();
        private int driversPerReceiver = 1;
        private @Nullable Boolean driverLevel;
        private boolean keepOrder;
        private List<SortKey> mergeKeys = List.of();
        private long offset;
        private OptionalLong limit = OptionalLong.empty();
        private int batchRows = 4096;
        private long receiverBufferBytes = 10 << 20;
        private long sinkBufferBytes = 16 << 20;
        private int maxRowBytes = 64 << 20;
        private Duration flushDelay = Duration.ofMillis(2);
        private Compression compression = Compression.AUTO;
        private ColumnEncoding columnEncoding = ColumnEncoding.SAMPLED;

        private Builder(String name, Schema schema) {
            within("name's length", name.length(), 1, 1024);
            this.name = name;
            this.schema = schema;
        }

        private Builder(Builder other) {
            this(other.name, other.schema);
            resolved = other.resolved;
            partitioning = other.partitioning;
            senders = other.senders;
            openSenders = other.openSenders;
            receivers = other.receivers;
            driversPerReceiver = other.driversPerReceiver;
            driverLevel = other.driverLevel;
            keepOrder = other.keepOrder;
            mergeKeys = other.mergeKeys;
            offset = other.offset;
            limit = other.limit;
            batchRows = other.batchRows;
            receiverBufferBytes = other.receiverBufferBytes;
            sinkBufferBytes = other.sinkBufferBytes;
            maxRowBytes = other.maxRowBytes;
            flushDelay = other.flushDelay;
            compression = other.compression;
            columnEncoding = other.columnEncoding;
        }

        /** Takes the dictionaries' value types, not their contents, from {@code provider}, which is not kept. */
        @CanIgnoreReturnValue
        public Builder dictionaries(DictionaryProvider provider) {
            resolved = new ResolvedSchema(schema, provider);
            return this;
        }

        /** Required. */
        @CanIgnoreReturnValue
        public Builder partitioning(Partitioning partitioning) {
            this.partitioning = partitioning;
            return this;
        }

        /** The node of each sender, by sender index. A node may appear several times. This or {@link #openSenders} is required. */
        @CanIgnoreReturnValue
        public Builder senders(List<Address> nodes) {
            senders = List.copyOf(nodes);
            openSenders = false;
            return this;
        }

        /**
         * Leaves the senders unlisted. Any member may then open one at any time, under an index that no other sender of
         * the exchange has, and one member says how many there were, with {@code Query.noMoreSenders}.
         */
        @CanIgnoreReturnValue
        public Builder openSenders() {
            senders = List.of();
            openSenders = true;
            return this;
        }

        /** The node of each receiver, by receiver index. A node may appear several times. Required. */
        @CanIgnoreReturnValue
        public Builder receivers(List<Address> nodes) {
            receivers = List.copyOf(nodes);
            return this;
        }

        /** How many sources each receiver has. Default 1. */
        @CanIgnoreReturnValue
        public Builder driversPerReceiver(int drivers) {
            within("drivers per receiver", drivers, 1, MAX_PARTITIONS);
            driversPerReceiver = drivers;
            return this;
        }

        /** Whether each driver has a lane of its own. By default it has where rows are partitioned by a hash or a range. */
        @CanIgnoreReturnValue
        public Builder driverLevel(boolean ownLanes) {
            driverLevel = ownLanes;
            return this;
        }

        /** Each sender's rows reach a driver in the order written. Each sender then has one sink. */
        @CanIgnoreReturnValue
        public Builder keepOrder() {
            keepOrder = true;
            return this;
        }

        /** Each sender writes in this order, and each receiver merges them. Ties go to the lower sender index. */
        @CanIgnoreReturnValue
        public Builder mergeBy(List<SortKey> keys) {
            within("number of merge keys", keys.size(), 1, Integer.MAX_VALUE);
            mergeKeys = List.copyOf(keys);
            return this;
        }

        /** Each merging receiver skips this many rows first. */
        @CanIgnoreReturnValue
        public Builder offset(long rows) {
            within("offset", rows, 0, Long.MAX_VALUE);
            offset = rows;
            return this;
        }

        /** Each merging receiver yields at most this many rows, and then stops its senders. */
        @CanIgnoreReturnValue
        public Builder limit(long rows) {
            within("limit", rows, 0, Long.MAX_VALUE);
            limit = OptionalLong.of(rows);
            return this;
        }

        /** The most rows in a batch that a source yields. Default 4,096. */
        @CanIgnoreReturnValue
        public Builder batchRows(int rows) {
            within("rows per batch", rows, 1, 1 << 16);
            batchRows = rows;
            return this;
        }

        /** The most that a receiver holds; it takes less where its node is short of memory. Default 10 MiB. */
        @CanIgnoreReturnValue
        public Builder receiverBufferBytes(long bytes) {
            within("receiver buffer", bytes, MIN_BUFFER_BYTES, 1L << 40);
            receiverBufferBytes = bytes;
            return this;
        }

        /** The most that a sender holds, staged and unacknowledged, over all its sinks. Default 16 MiB. */
        @CanIgnoreReturnValue
        public Builder sinkBufferBytes(long bytes) {
            within("sink buffer", bytes, MIN_BUFFER_BYTES, 1L << 40);
            sinkBufferBytes = bytes;
            return this;
        }

        /** The largest single row. One that does not fit a batch travels alone, charged to the query. Default 64 MiB. */
        @CanIgnoreReturnValue
        public Builder maxRowBytes(int bytes) {
            within("largest row", bytes, 1 << 20, 1 << 30);
            maxRowBytes = bytes;
            return this;
        }

        /**
         * How long a sink may be quiet before its partly filled batches are sent, up to a minute. A producer that pauses
         * between writes gets fuller batches from a longer delay, and one that has been filling whole batches is given
         * up to 4 ms more. Default 2 ms. Nodes need not agree on it.
         */
        @CanIgnoreReturnValue
        public Builder flushDelay(Duration delay) {
            within("flush delay in seconds", delay.toSeconds(), 0, 60);
            flushDelay = delay;
            return this;
        }

        /** Default {@link Compression#AUTO}. Nodes need not agree on it. */
        @CanIgnoreReturnValue
        public Builder compression(Compression compression) {
            this.compression = compression;
            return this;
        }

        /** Default {@link ColumnEncoding#SAMPLED}. Nodes need not agree on it. */
        @CanIgnoreReturnValue
        public Builder columnEncoding(ColumnEncoding level) {
            columnEncoding = level;
            return this;
        }

        /**
         * Checks the description.
         *
         * @throws IllegalArgumentException naming the setting or column that cannot work
         */
        public Exchange build() {
            if (partitioning == null) {
                throw new IllegalArgumentException("Exchange '" + name + "' has no partitioning.");
            }
            Exchange exchange = new Exchange(
                    new Builder(this), resolved == null ? new ResolvedSchema(schema, null) : resolved, partitioning);
            exchange.check();
            return exchange;
        }

        private static void within(String what, long value, long least, long most) {
            if (value < least || value > most) {
                throw new IllegalArgumentException(
                        "An exchange's " + what + " must be from " + least + " to " + most + ", not " + value + ".");
            }
        }
    }
}
