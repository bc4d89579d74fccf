package io.tailrace.internal.meter;

import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;

/** The live counters of one sender, receiver or driver. Thread-safe. */
@SuppressWarnings("EnumOrdinal") // The ordinals never leave this class.
public final class LiveCounters {
    private static final Counter[] COUNTERS = Counter.values();

    private final AtomicLongArray values = new AtomicLongArray(COUNTERS.length);

    public void add(Counter counter, long delta) {
        values.addAndGet(counter.ordinal(), delta);
    }

    public void raiseTo(Counter counter, long value) {
        if (value > values.get(counter.ordinal())) {
            values.accumulateAndGet(counter.ordinal(), value, Math::max);
        }
    }

    public Counters snapshot() {
        Map<Counter, Long> snapshot = new EnumMap<>(Counter.class);
        for (Counter counter : COUNTERS) {
            snapshot.put(counter, values.get(counter.ordinal()));
        }
        return new Counters(snapshot);
    }
}
