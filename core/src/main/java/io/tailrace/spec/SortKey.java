package io.tailrace.spec;

/**
 * One column of an order. Strings and binaries compare by their bytes, dictionaries by value, 0.0 equals -0.0, and NaN
 * is the greatest number.
 *
 * @param column the name of a top-level column
 * @param descending whether greater values come first
 * @param nullsFirst whether nulls come before all values, whatever the direction
 */
public record SortKey(String column, boolean descending, boolean nullsFirst) {
    /** Ascending, with nulls last. */
    public static SortKey ascending(String column) {
        return new SortKey(column, false, false);
    }

    /** Descending, with nulls last. */
    public static SortKey descending(String column) {
        return new SortKey(column, true, false);
    }

    public SortKey withNullsFirst() {
        return new SortKey(column, descending, true);
    }

    @Override
    public String toString() {
        return column + (descending ? " desc" : "") + (nullsFirst ? " nulls first" : "");
    }
}
