package io.tailrace;

import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.filter.FilterKernel;
import io.tailrace.internal.filter.FilterKeySet;
import io.tailrace.profile.FilterProfile;
import io.tailrace.spec.Exchange;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * One runtime filter at one sink or source. Its selectivity is measured on each sample of rows. If most of them passed,
 * it is suspended for a while and then tried again. One thread at a time may use it, and any may read its counts.
 */
final class AppliedFilter {
    private static final int SAMPLE_ROWS = 8192;

    /** A filter that is not selective then tests only one row in 33. */
    private static final int SKIPPED_PER_SAMPLED = 32;

    /** Above this share of passing rows, testing every row costs more than dropping the others saves. */
    private static final double MAX_PASS_RATE = 0.75;

    private final RuntimeFilter filter;
    private final Exchange exchange;
    private final List<String> names;
    private final KeyColumns columns;
    private final AtomicLong checked = new AtomicLong();
    private final AtomicLong dropped = new AtomicLong();
    private final AtomicLong unchecked = new AtomicLong();

    private boolean arrived;
    /** Null until the filter has arrived, and permanently if its keys are of another kind than these columns. */
    private @Nullable FilterKernel keys;

    private long sampledRows;
    private long sampledPasses;
    private long rowsToSkip;

    AppliedFilter(RuntimeFilter filter, Exchange exchange, List<String> names) {
        ExchangeKernels.checkFilterable(exchange, names);
        this.filter = filter;
        this.exchange = exchange;
        this.names = List.copyOf(names);
        columns = new KeyColumns(names);
    }

    boolean isActive() {
        FilterKeySet set = arrived ? null : filter.keys();
        if (set != null) {
            arrived = true;
            bindTo(set);
        }
        return keys != null && rowsToSkip <= 0;
    }

    private void bindTo(FilterKeySet set) {
        Schema schema = columns.keySchema(exchange.schema());
        FilterKernel kernel = new FilterKernel(BlockLayout.of(schema, exchange.dictionaryFields()), names);
        try {
            keys = kernel.bindTo(set) ? kernel : null;
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "Filter '" + filter.name() + "' does not fit exchange '" + exchange.name() + "'. " + e.getMessage(),
                    e);
        }
    }

    void skip(int rows) {
        unchecked.addAndGet(rows);
        rowsToSkip = Math.max(0, rowsToSkip - rows);
    }

    /** Keeps, in place, those of the first {@code count} rows listed that pass, and returns how many. */
    int narrow(VectorSchemaRoot root, DictionaryProvider dictionaries, int[] rows, int count) {
        if (!isActive() || keys == null) {
            skip(count);
            return count;
        }
        int kept = keys.narrow(columns.pick(root, exchange.schema()), dictionaries, rows, count);
        checked.addAndGet(count);
        dropped.addAndGet(count - kept);
        sampledRows += count;
        sampledPasses += kept;
        if (sampledRows >= SAMPLE_ROWS) {
            rowsToSkip = sampledPasses > MAX_PASS_RATE * sampledRows ? SKIPPED_PER_SAMPLED * sampledRows : 0;
            sampledRows = 0;
            sampledPasses = 0;
        }
        return kept;
    }

    FilterProfile profile() {
        return new FilterProfile(filter.name(), exchange.name(), checked.get(), dropped.get(), unchecked.get());
    }
}
