package io.tailrace.jobs.internal.arrow;

import java.util.function.IntPredicate;

/** Finds a dictionary's entries by their hashes. Open addressing takes a fifth of the memory of a map of boxed values. */
final class HashIndex {
    /** A slot has a hash in its upper half and the entry's position plus one in its lower half, or is 0 if it is empty. */
    private long[] slots = new long[8];

    private int size;

    /** Returns the position of an entry that has this hash and matches, or else adds and returns {@code position}. */
    int findOrAdd(int hash, IntPredicate matches, int position) {
        int slot = find(hash, matches);
        if (slots[slot] != 0) {
            return (int) slots[slot] - 1;
        }
        slots[slot] = ((long) hash << 32) | (position + 1L);
        if (++size > slots.length / 4 * 3) {
            long[] old = slots;
            slots = new long[2 * old.length];
            for (long entry : old) {
                if (entry != 0) {
                    slots[find((int) (entry >> 32), other -> false)] = entry;
                }
            }
        }
        return position;
    }

    long bytes() {
        return (long) slots.length * Long.BYTES;
    }

    /** The slot of a matching entry, or else the empty one where it belongs. */
    private int find(int hash, IntPredicate matches) {
        int slot = (hash * 0x9E3779B9) >>> Integer.numberOfLeadingZeros(slots.length - 1);
        while (slots[slot] != 0 && !((int) (slots[slot] >> 32) == hash && matches.test((int) slots[slot] - 1))) {
            slot = (slot + 1) & (slots.length - 1);
        }
        return slot;
    }
}
