package io.tailrace.internal.column;

import java.util.Arrays;

/**
 * A row's sort keys, independent of its batch: the first key's {@linkplain Ordinals prefix}, and the bytes that
 * {@link KeyBytes} makes of all.
 */
final class Key implements Comparable<Key> {
    final long ordinal;
    final byte[] bytes;

    Key(long ordinal, byte[] bytes) {
        this.ordinal = ordinal;
        this.bytes = bytes;
    }

    static Key of(KeyOrder order, KeyBytes speller, Table table, int row) {
        long[] ordinal = new long[1];
        Ordinals.fill(order.key(0), order.column(table, 0), null, row, 1, 0, ordinal);
        speller.spell(table, row);
        return new Key(ordinal[0], speller.copy());
    }

    @Override
    public int compareTo(Key other) {
        int order = Long.compare(ordinal, other.ordinal);
        return order != 0 ? order : Arrays.compareUnsigned(bytes, other.bytes);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Key key && compareTo(key) == 0;
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }
}
