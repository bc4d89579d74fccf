package io.tailrace;

import io.tailrace.internal.gather.RowSelector;
import io.tailrace.internal.meter.LiveCounters;
import io.tailrace.profile.Counter;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** The runtime filters of one sink or source. Any thread may add one; one thread at a time applies them. */
final class RuntimeFilterChain implements RowSelector {
    private final Exchange exchange;
    private final ProfileCollector collector;
    private final LiveCounters counters;
    private final Counter removed;
    private final List<AppliedFilter> filters = new CopyOnWriteArrayList<>();
    private int[] rows = new int[0];
    private long nanos;

    /** {@code removed} counts the rows that do not pass. */
    RuntimeFilterChain(Exchange exchange, ProfileCollector collector, LiveCounters counters, Counter removed) {
        this.exchange = exchange;
        this.collector = collector;
        this.counters = counters;
        this.removed = removed;
    }

    void add(RuntimeFilter filter, List<String> columns) {
        if (exchange.partitioning() instanceof Partitioning.ReplicateNullsAndAny) {
            throw new IllegalArgumentException("Exchange '" + exchange.name()
                    + "' replicates nulls and any row, which a filter would drop, so it takes no filter.");
        }
        AppliedFilter applied = new AppliedFilter(filter, exchange, columns);
        collector.add(applied);
        filters.add(applied);
    }

    @Override
    public boolean passesAll(int count) {
        for (int i = 0; i < filters.size(); i++) {
            if (filters.get(i).isActive()) {
                return false;
            }
        }
        for (int i = 0; i < filters.size(); i++) {
            filters.get(i).skip(count);
        }
        return true;
    }

    @Override
    public int select(VectorSchemaRoot root, DictionaryProvider dictionaries) {
        long start = System.nanoTime();
        int count = root.getRowCount();
        if (rows.length < count) {
            rows = new int[count];
        }
        for (int row = 0; row < count; row++) {
            rows[row] = row;
        }
        int kept = count;
        for (int i = 0; kept > 0 && i < filters.size(); i++) {
            kept = filters.get(i).narrow(root, dictionaries, rows, kept);
        }
        counters.add(removed, count - kept);
        long spent = System.nanoTime() - start;
        nanos += spent;
        counters.add(Counter.FILTER_NANOS, spent);
        return kept;
    }

    @Override
    public int[] rows() {
        return rows;
    }

    /** The time spent so far in testing rows. */
    long nanos() {
        return nanos;
    }
}
