package io.tailrace.jobs.internal.sql.script;

import static java.util.stream.Collectors.joining;

import io.tailrace.spec.SortKey;
import java.util.List;
import java.util.Locale;

/**
 * Where a stage sends its rows.
 *
 * @param keys the columns to hash, or to merge by; only a merge uses their directions
 */
public record ExchangeClause(Kind kind, List<SortKey> keys) {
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
