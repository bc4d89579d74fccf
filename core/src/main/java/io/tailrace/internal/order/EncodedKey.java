package io.tailrace.internal.order;

import io.tailrace.internal.column.BatchView;
import java.util.Arrays;

/**
 * A row's sort keys, independent of its batch: the first key's {@linkplain SortPrefixes prefix}, and the bytes that
 * {@link SortKeyEncoder} makes of all.
 */
public final class EncodedKey implements Comparable<EncodedKey> {
    public final long prefix;
    public final byte[] bytes;

    public EncodedKey(long prefix, byte[] bytes) {
        this.prefix = prefix;
        this.bytes = bytes;
    }

    public static EncodedKey of(RowComparator order, SortKeyEncoder encoder, BatchView table, int row) {
        long[] prefix = new long[1];
        SortPrefixes.fill(order.key(0), order.column(table, 0), null, row, 1, 0, prefix);
        encoder.encode(table, row);
        return new EncodedKey(prefix[0], encoder.copy());
    }

    @Override
    public int compareTo(EncodedKey other) {
        int order = Long.compare(prefix, other.prefix);
        return order != 0 ? order : Arrays.compareUnsigned(bytes, other.bytes);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof EncodedKey key && compareTo(key) == 0;
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }
}
