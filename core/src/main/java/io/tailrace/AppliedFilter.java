package io.tailrace;

import io.tailrace.internal.column.FilterKeys;
import io.tailrace.internal.column.KeySet;
import io.tailrace.internal.column.Layout;
import io.tailrace.internal.endpoint.ExchangeKernels;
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
    private static final int REST_ROWS_PER_SAMPLED = 32;

    /** Above this share of passing rows, testing every row costs more than dropping the others saves. */
    private static final double MOST_PASSED = 0.75;

    private final RuntimeFilter filter;
    private final Exchange exchange;
    private final List<String> names;
    private final KeyColumns columns;
    private final AtomicLong checked = new AtomicLong();
    private final AtomicLong dropped = new AtomicLong();
    private final AtomicLong unchecked = new AtomicLong();

    private boolean arrived;
    /** Null until the filter has arrived, and permanently if its keys are of another kind than these columns. */
    private @Nullable FilterKeys keys;

    private long sampledRows;
    private long sampledPasses;
    private long restRows;

    AppliedFilter(RuntimeFilter filter, Exchange exchange, List<String> names) {
        ExchangeKernels.checkFilterable(exchange, names);
        this.filter = filter;
        this.exchange = exchange;
        this.names = List.copyOf(names);
        columns = new KeyColumns(names);
    }

    boolean isActive() {
        KeySet set = arrived ? null : filter.keys();
        if (set != null) {
            arrived = true;
            aimAt(set);
        }
        return keys != null && restRows <= 0;
    }

    private void aimAt(KeySet set) {
        Schema schema = new Schema(
                names.stream().distinct().map(exchange.schema()::findField).toList());
        FilterKeys aimed = new FilterKeys(Layout.of(schema, exchange.dictionaryFields()), names);
        try {
            keys = aimed.aimAt(set) ? aimed : null;
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "Filter '" + filter.name() + "' does not fit exchange '" + exchange.name() + "'. " + e.getMessage(),
                    e);
        }
    }

    void skip(int rows) {
        unchecked.addAndGet(rows);
        restRows = Math.max(0, restRows - rows);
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
            restRows = sampledPasses > MOST_PASSED * sampledRows ? REST_ROWS_PER_SAMPLED * sampledRows : 0;
            sampledRows = 0;
            sampledPasses = 0;
        }
        return kept;
    }

    FilterProfile profile() {
        return new FilterProfile(filter.name(), exchange.name(), checked.get(), dropped.get(), unchecked.get());
    }
}
