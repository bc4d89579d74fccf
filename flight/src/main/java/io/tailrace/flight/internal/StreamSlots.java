package io.tailrace.flight.internal;

import io.grpc.Status;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** The numbered slots of an exchange's senders, or of its readers. Each is filled once. Not thread-safe. */
final class StreamSlots {
    private final String role;
    private final String call;
    private final int count;
    private final BitSet taken = new BitSet();
    private final BitSet done = new BitSet();

    StreamSlots(String role, String call, int count) {
        this.role = role;
        this.call = call;
        this.count = count;
    }

    int claim(String number, String exchange) {
        int slot = number.matches("[0-9]{1,9}") ? Integer.parseInt(number) : count;
        if (slot >= count) {
            throw GrpcStatuses.invalid("Exchange '" + exchange + "' has no " + role + " '" + number
                    + "': the numbers go from 0 to " + (count - 1) + ".");
        }
        if (taken.get(slot)) {
            throw GrpcStatuses.error(
                    Status.ALREADY_EXISTS,
                    "Exchange '" + exchange + "' has already had a " + call + " for " + role + " " + slot
                            + ", and takes only one.");
        }
        taken.set(slot);
        return slot;
    }

    void release(int slot) {
        taken.clear(slot);
    }

    void complete(int slot) {
        done.set(slot);
    }

    int completed() {
        return done.cardinality();
    }

    boolean isComplete() {
        return completed() == count;
    }

    /** Clauses that name the first few slots that are not done. */
    List<String> awaited() {
        return IntStream.range(0, count)
                .filter(slot -> !done.get(slot))
                .limit(3)
                .mapToObj(slot ->
                        taken.get(slot) ? role + " " + slot + " to finish" : "a " + call + " for " + role + " " + slot)
                .toList();
    }
}
