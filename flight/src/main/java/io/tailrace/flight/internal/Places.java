package io.tailrace.flight.internal;

import io.grpc.Status;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** The numbered slots of an exchange's senders, or of its readers. Each is filled once. Not thread-safe. */
final class Places {
    private final String role;
    private final String call;
    private final int count;
    private final BitSet taken = new BitSet();
    private final BitSet done = new BitSet();

    Places(String role, String call, int count) {
        this.role = role;
        this.call = call;
        this.count = count;
    }

    int claim(String number, String exchange) {
        int place = number.matches("[0-9]{1,9}") ? Integer.parseInt(number) : count;
        if (place >= count) {
            throw Statuses.invalid("Exchange '" + exchange + "' has no " + role + " '" + number
                    + "': the numbers go from 0 to " + (count - 1) + ".");
        }
        if (taken.get(place)) {
            throw Statuses.error(
                    Status.ALREADY_EXISTS,
                    "Exchange '" + exchange + "' has already had a " + call + " for " + role + " " + place
                            + ", and takes only one.");
        }
        taken.set(place);
        return place;
    }

    void vacate(int place) {
        taken.clear(place);
    }

    void complete(int place) {
        done.set(place);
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
                .filter(place -> !done.get(place))
                .limit(3)
                .mapToObj(place -> taken.get(place)
                        ? role + " " + place + " to finish"
                        : "a " + call + " for " + role + " " + place)
                .toList();
    }
}
