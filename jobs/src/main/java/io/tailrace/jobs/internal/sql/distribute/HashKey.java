package io.tailrace.jobs.internal.sql.distribute;

import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The columns whose hash gives each row's worker.
 *
 * @param parts for each part of the key, the columns that hold its value
 * @param nullsTogether false where an outer join has padded the key with nulls, which may be on any worker
 */
record HashKey(List<Set<RelColumn>> parts, boolean nullsTogether) {
    static HashKey of(List<RelColumn> columns) {
        return new HashKey(columns.stream().map(Set::of).toList(), true);
    }

    /** Whether rows that are equal in these columns are on one worker. */
    boolean colocates(Collection<RelColumn> columns) {
        return nullsTogether && among(columns).isPresent();
    }

    /** A column of each part, if each has one among these. */
    Optional<List<RelColumn>> among(Collection<RelColumn> columns) {
        List<RelColumn> found = parts.stream()
                .flatMap(part -> columns.stream().filter(part::contains).limit(1))
                .toList();
        return found.size() == parts.size() ? Optional.of(found) : Optional.empty();
    }

    /** The key after each column has been replaced by any number of others that have its value. */
    HashKey map(Function<RelColumn, Stream<RelColumn>> copies) {
        return new HashKey(
                parts.stream()
                        .map(part -> part.stream().flatMap(copies).collect(Collectors.toSet()))
                        .toList(),
                nullsTogether);
    }

    HashKey withNullPadding() {
        return new HashKey(parts, false);
    }
}
