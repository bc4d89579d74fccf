package io.tailrace.spec;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One member's limits on a query's memory and time, which {@link Builder} explains. Members may choose different ones,
 * but must name the same coordinator. Immutable.
 */
public final class QueryOptions {
    private final long memoryLimitBytes;
    private final long minMemoryBytes;
    private final @Nullable Address coordinator;
    private final Duration startTimeout;
    private final @Nullable Duration stallTimeout;
    private final @Nullable Duration deadline;

    private QueryOptions(Builder builder) {
        memoryLimitBytes = builder.memoryLimitBytes;
        minMemoryBytes = builder.minMemoryBytes;
        coordinator = builder.coordinator;
        startTimeout = builder.startTimeout;
        stallTimeout = builder.stallTimeout;
        deadline = builder.deadline;
    }

    public static QueryOptions defaults() {
        return builder().build();
    }

    public static Builder builder() {
        return new Builder();
    }

    public long memoryLimitBytes() {
        return memoryLimitBytes;
    }

    public Duration startTimeout() {
        return startTimeout;
    }

    public Optional<Duration> stallTimeout() {
        return Optional.ofNullable(stallTimeout);
    }

    public Optional<Duration> deadline() {
        return Optional.ofNullable(deadline);
    }

    public long minMemoryBytes() {
        return minMemoryBytes;
    }

    public Optional<Address> coordinator() {
        return Optional.ofNullable(coordinator);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof QueryOptions that && values().equals(that.values());
    }

    @Override
    public int hashCode() {
        return values().hashCode();
    }

    private List<Object> values() {
        return List.of(memoryLimitBytes, minMemoryBytes, coordinator(), startTimeout, stallTimeout(), deadline());
    }

    /** Collects the options. Not thread-safe. */
    public static final class Builder {
        private long memoryLimitBytes = Long.MAX_VALUE;
        private long minMemoryBytes;
        private @Nullable Address coordinator;
        private Duration startTimeout = Duration.ofSeconds(60);
        private @Nullable Duration stallTimeout = Duration.ofMinutes(5);
        private @Nullable Duration deadline;

        private Builder() {}

        /** The most that the query may hold on this node. By default only the node's limit applies. */
        @CanIgnoreReturnValue
        public Builder memoryLimitBytes(long bytes) {
            if (bytes <= 0) {
                throw new IllegalArgumentException("A query's memory limit must be positive, not " + bytes + ".");
            }
            memoryLimitBytes = bytes;
            return this;
        }

        /**
         * Memory that is set aside as the query opens, and that no other query on this node can take. Its senders and
         * receivers size their buffers to fit in it. Default none.
         *
         * <p>If the node is too full, opening fails the queries that are furthest beyond their own minimums, and waits
         * up to the start timeout for their memory. If that cannot make room, it throws a failure of kind MEMORY.
         */
        @CanIgnoreReturnValue
        public Builder minMemoryBytes(long bytes) {
            if (bytes < 0) {
                throw new IllegalArgumentException(
                        "A query's minimum memory must not be negative, but is " + bytes + ".");
            }
            minMemoryBytes = bytes;
            return this;
        }

        /**
         * A member that watches all the others and passes on what concerns them all, so that two others connect only if
         * one sends rows to the other. It must finish the query before it closes it, or the query is cancelled. By
         * default there is none, and every member connects to every other.
         */
        @CanIgnoreReturnValue
        public Builder coordinator(Address member) {
            coordinator = member;
            return this;
        }

        /** How long to wait for a member to open the query, and a sink for its receiver to open. Default 60 s. */
        @CanIgnoreReturnValue
        public Builder startTimeout(Duration timeout) {
            startTimeout = positive("start timeout", timeout);
            return this;
        }

        /** How long a wait may last while no member writes, takes, spills or reports progress. Default 5 minutes. */
        @CanIgnoreReturnValue
        public Builder stallTimeout(Duration timeout) {
            stallTimeout = positive("stall timeout", timeout);
            return this;
        }

        /** Turns the stall check off, for streams that may be quiet for any length of time. */
        @CanIgnoreReturnValue
        public Builder noStallTimeout() {
            stallTimeout = null;
            return this;
        }

        /** Fails the query this long after it opened. By default there is no deadline. */
        @CanIgnoreReturnValue
        public Builder deadline(Duration sinceOpen) {
            deadline = positive("deadline", sinceOpen);
            return this;
        }

        public QueryOptions build() {
            if (minMemoryBytes > memoryLimitBytes) {
                throw new IllegalArgumentException("A query's minimum memory, " + minMemoryBytes
                        + " bytes, is more than its limit of " + memoryLimitBytes + ".");
            }
            return new QueryOptions(this);
        }

        private static Duration positive(String what, Duration value) {
            if (value.isNegative() || value.isZero() || value.toDays() > 36_500) {
                throw new IllegalArgumentException(
                        "A query's " + what + " must be positive and at most 100 years, not " + value + ".");
            }
            return value;
        }
    }
}
