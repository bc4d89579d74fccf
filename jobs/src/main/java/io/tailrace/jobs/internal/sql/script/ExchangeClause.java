package io.tailrace.jobs.internal.sql.script;

import static java.util.stream.Collectors.joining;

import io.tailrace.spec.SortKey;
import java.util.List;
import java.util.Locale;

/**
 * Where a stage sends its rows.
 *
 * @param keys the columns to hash, or to merge by; only a merge uses their directions
 * @param hotKeys for a routing by hot keys, a SELECT of constants: each key's columns, and then its share of the rows
 */
public record ExchangeClause(Kind kind, List<SortKey> keys, Routing routing, String hotKeys) {
    /** The variants that only the planner uses. A job file has no syntax for them. */
    public enum Routing {
        PLAIN,
        /** A merge by the sender's rank, which keeps each sender's order. */
        BY_RANK,
        /** A hash that deals out the rows of hot keys. */
        SPREAD_HOT_KEYS,
        /** A hash that sends the rows of hot keys to every worker. */
        REPLICATE_HOT_KEYS,
        /** A hash that sends the rows with a null key, and one more of each sender's, to every worker. */
        REPLICATE_NULLS;

        /** Whether some rows, but not all, reach every worker. */
        public boolean replicatesSome() {
            return this == REPLICATE_HOT_KEYS || this == REPLICATE_NULLS;
        }
    }

    public ExchangeClause(Kind kind, List<SortKey> keys) {
        this(kind, keys, Routing.PLAIN, "");
    }

    /** The five exchanges. */
    public enum Kind {
        HASH,
        BROADCAST,
        GATHER,
        MERGE,
        ROUND_ROBIN
    }

    public static ExchangeClause of(Kind kind) {
        return new ExchangeClause(kind, List.of());
    }

    public List<String> columns() {
        return keys.stream().map(SortKey::column).toList();
    }

    /** Whether worker 0 alone gets the rows. */
    public boolean gathers() {
        return kind == Kind.GATHER || kind == Kind.MERGE;
    }

    /** Whether worker 0 gets every row. */
    public boolean isWholeOnFirstWorker() {
        return gathers() || kind == Kind.BROADCAST;
    }

    /** In the job file's syntax. */
    @Override
    public String toString() {
        String name = kind.name().toLowerCase(Locale.ROOT).replace('_', '-');
        return keys.isEmpty() ? name : keys.stream().map(SortKey::toString).collect(joining(", ", name + "(", ")"));
    }
}
