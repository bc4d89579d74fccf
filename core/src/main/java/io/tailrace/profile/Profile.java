package io.tailrace.profile;

import java.util.List;
import java.util.NoSuchElementException;

/** An immutable snapshot of a query's counters. */
public final class Profile {
    private final List<ExchangeProfile> exchanges;

    private Profile(List<ExchangeProfile> exchanges) {
        this.exchanges = List.copyOf(exchanges);
    }

    public static Profile of(List<ExchangeProfile> exchanges) {
        return new Profile(exchanges);
    }

    /** The exchanges, in the order in which they were opened. */
    public List<ExchangeProfile> exchanges() {
        return exchanges;
    }

    /** The exchange of that name. */
    public ExchangeProfile exchange(String name) {
        return exchanges.stream()
                .filter(exchange -> exchange.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new NoSuchElementException("The profile has no exchange '" + name + "'."));
    }
}
