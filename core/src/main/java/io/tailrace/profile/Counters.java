package io.tailrace.profile;

import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;

/**
 * A snapshot of counters.
 *
 * @param values the counters that are not zero
 */
public record Counters(Map<Counter, Long> values) {
    public static final Counters NONE = new Counters(Map.of());

    public Counters {
        Map<Counter, Long> copy = new EnumMap<>(Counter.class);
        copy.putAll(values);
        copy.values().removeIf(value -> value == 0);
        values = Collections.unmodifiableMap(copy);
    }

    /** The value of a counter, which is zero if nothing was counted. */
    public long get(Counter counter) {
        return values.getOrDefault(counter, 0L);
    }

    /** The sum of each counter, or the greater for peaks and limits. */
    public Counters plus(Counters other) {
        Map<Counter, Long> total = new EnumMap<>(Counter.class);
        total.putAll(values);
        other.values.forEach((counter, value) -> total.merge(
                counter,
                value,
                counter == Counter.PEAK_BUFFERED_BYTES || counter == Counter.BUFFER_LIMIT_BYTES
                        ? Math::max
                        : Long::sum));
        return new Counters(total);
    }
}
