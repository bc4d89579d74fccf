package io.tailrace.spec;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One member's limits on a query's memory and time, which {@link Builder} explains. Members may choose different ones.
 * Immutable.
 */
public final class QueryOptions {
    private final long memoryLimitBytes;
    private final Duration startTimeout;
    private final @Nullable Duration stallTimeout;
    private final @Nullable Duration deadline;

    private QueryOptions(Builder builder) {
        memoryLimitBytes = builder.memoryLimitBytes;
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

    /** Collects the options. Not thread-safe. */
    public static final class Builder {
        private long memoryLimitBytes = Long.MAX_VALUE;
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
