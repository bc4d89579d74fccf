package io.tailrace.internal.filter;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.ColumnView;
import io.tailrace.internal.hash.ValueHasher;
import io.tailrace.internal.order.SortPrefixes;
import io.tailrace.spec.SortKey;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/** Adds the keys of batches to a {@link FilterKeySet} or tests them against one. Not thread-safe. */
public final class FilterKernel {
    /** Few enough that hashes and sort prefixes stay in the first-level cache. */
    private static final int ROWS_AT_ONCE = 1024;

    /** Nulls get the lowest sort prefix, so only rows with that prefix need a null check. */
    private static final SortKey ORDER = new SortKey("key", false, true);

    private final BatchView table;
    private final ColumnView[] keys;
    private final KeyRangeConverter[] scales;
    private final ValueHasher hasher;
    private final long[] values = new long[ROWS_AT_ONCE];
    private final long[] least;
    private final long[] greatest;
    private final boolean[] nulls;
    private @Nullable BloomFilter bloom;
    private boolean passesNothing;

    /** Keeps the compiler from dropping the loads that warm the cache. */
    @SuppressWarnings("UnusedVariable")
    private long touched;

    public FilterKernel(BlockLayout layout, List<String> columns) {
        table = new BatchView(layout);
        keys = columns.stream().map(table::column).toArray(ColumnView[]::new);
        scales = Arrays.stream(keys).map(KeyRangeConverter::new).toArray(KeyRangeConverter[]::new);
        hasher = new ValueHasher(layout);
        least = new long[keys.length];
        greatest = new long[keys.length];
        nulls = new boolean[keys.length];
    }

    /** Adds a batch of the layout. Several threads may fill one set, which is locked only to add the results. */
    public void addTo(FilterKeySet set, VectorSchemaRoot root, DictionaryProvider dictionaries) {
        table.borrow(root, dictionaries);
        if (table.rows == 0) {
            return;
        }
        List<KeyRange> ranges = new ArrayList<>(keys.length);
        for (int key = 0; key < keys.length; key++) {
            ranges.add(range(keys[key], scales[key]));
        }
        boolean hashes;
        synchronized (set) {
            set.addRanges(ranges);
            hashes = set.takesHashes();
        }
        for (int from = 0; hashes && from < table.rows; from += ROWS_AT_ONCE) {
            int count = Math.min(ROWS_AT_ONCE, table.rows - from);
            hasher.hash(keys, null, from, count, values);
            synchronized (set) {
                set.addHashes(values, count);
            }
        }
    }

    private KeyRange range(ColumnView column, KeyRangeConverter scale) {
        long low = Long.MAX_VALUE;
        long high = Long.MIN_VALUE;
        boolean hasNull = !scale.hasBounds();
        for (int from = 0; scale.hasBounds() && from < table.rows; from += ROWS_AT_ONCE) {
            int count = Math.min(ROWS_AT_ONCE, table.rows - from);
            SortPrefixes.fill(ORDER, column, null, from, count, 0, values);
            for (int i = 0; i < count; i++) {
                if (values[i] == Long.MIN_VALUE && column.isNullValue(from + i)) {
                    hasNull = true;
                } else {
                    low = Math.min(low, values[i]);
                    high = Math.max(high, values[i]);
                }
            }
        }
        return scale.range(low, high, hasNull);
    }

    /**
     * Prepares {@link #narrow} for a merged set. Returns false if these columns hold another kind of value than the
     * set, such as floats for integers: equal values would not hash alike, so the set says nothing about them.
     *
     * @throws IllegalArgumentException if the set has another number of keys
     */
    public boolean bindTo(FilterKeySet set) {
        passesNothing = set.isEmpty();
        bloom = set.bloom();
        List<KeyRange> ranges = set.ranges;
        if (!passesNothing && ranges.size() != keys.length) {
            throw new IllegalArgumentException(
                    "The filter has " + ranges.size() + " keys, but is applied to " + keys.length + " columns.");
        }
        for (int key = 0; key < ranges.size(); key++) {
            KeyRange range = ranges.get(key);
            if (range.family() != scales[key].family) {
                return false;
            }
            least[key] = scales[key].prefix(range.least(), RoundingMode.CEILING);
            greatest[key] = scales[key].prefix(range.greatest(), RoundingMode.FLOOR);
            nulls[key] = range.hasNull();
        }
        return true;
    }

    /** Keeps, in place and in order, those of the first {@code count} rows listed that may match. Returns how many. */
    public int narrow(VectorSchemaRoot root, DictionaryProvider dictionaries, int[] rows, int count) {
        table.borrow(root, dictionaries);
        int left = passesNothing ? 0 : count;
        for (int key = 0; key < keys.length; key++) {
            left = scales[key].hasBounds() ? withinRange(key, rows, left) : left;
        }
        return bloom == null ? left : withinBloom(bloom, rows, left);
    }

    private int withinRange(int key, int[] rows, int count) {
        ColumnView column = keys[key];
        long low = least[key];
        long high = greatest[key];
        int kept = 0;
        for (int from = 0; from < count; from += ROWS_AT_ONCE) {
            int chunk = Math.min(ROWS_AT_ONCE, count - from);
            SortPrefixes.fill(ORDER, column, rows, from, chunk, 0, values);
            for (int i = 0; i < chunk; i++) {
                int row = rows[from + i];
                long prefix = values[i];
                boolean isNull = prefix == Long.MIN_VALUE && column.isNullValue(row);
                rows[kept] = row;
                kept += (isNull ? nulls[key] : prefix >= low && prefix <= high) ? 1 : 0;
            }
        }
        return kept;
    }

    private int withinBloom(BloomFilter filter, int[] rows, int count) {
        int kept = 0;
        for (int from = 0; from < count; from += ROWS_AT_ONCE) {
            int chunk = Math.min(ROWS_AT_ONCE, count - from);
            hasher.hash(keys, rows, from, chunk, values);
            touched += filter.prefetch(values, chunk);
            for (int i = 0; i < chunk; i++) {
                rows[kept] = rows[from + i];
                kept += filter.mayContain(values[i]);
            }
        }
        return kept;
    }
}
