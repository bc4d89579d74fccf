package io.tailrace.jobs.internal.sql.distribute;

import io.tailrace.jobs.internal.sql.algebra.ColumnRegistry;
import io.tailrace.jobs.internal.sql.algebra.JoinType;
import io.tailrace.jobs.internal.sql.algebra.RelColumn;
import io.tailrace.jobs.internal.sql.algebra.RelExpression;
import io.tailrace.jobs.internal.sql.algebra.RelNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** The equalities of a join by which its sides can be hashed. */
final class JoinKeys {
    private final RelNode.Join join;
    private final ColumnRegistry registry;
    private final List<KeyPair> keys = new ArrayList<>();
    private final Map<RelColumn, RelExpression> computedKeys = new LinkedHashMap<>();

    /** Two columns that a join compares, and that hash alike. */
    record KeyPair(RelColumn left, RelColumn right, boolean nullsMatch) {}

    JoinKeys(RelNode.Join join, ColumnRegistry registry) {
        this.join = join;
        this.registry = registry;
    }

    List<KeyPair> pairs() {
        return keys;
    }

    /** The keys that are expressions, which become columns if the sides are hashed. */
    Map<RelColumn, RelExpression> computed() {
        return computedKeys;
    }

    /** IN is null, and not false, if the right side has a null anywhere. */
    private boolean seesEveryNull(RelNode.Equality equality) {
        return join.type() == JoinType.MARK && !equality.nullsMatch();
    }

    /** Whether the right side's nulls must reach every worker. */
    boolean replicatesNulls() {
        return join.conditions().size() == 1
                && join.conditions()
                        .get(0)
                        .equality()
                        .filter(this::seesEveryNull)
                        .isPresent();
    }

    /** Finds the pairs, once, and returns the join's conditions in terms of the keys' columns. */
    List<String> find() {
        List<String> overKeys = new ArrayList<>();
        join.conditions().forEach(condition -> overKeys.add(condition.whole().toString()));
        for (int i = 0; i < overKeys.size(); i++) {
            RelNode.Equality equality = join.conditions().get(i).equality().orElse(null);
            if (equality == null || (seesEveryNull(equality) && !replicatesNulls())) {
                continue;
            }
            KeyPair pair = new KeyPair(keyColumn(equality.left()), keyColumn(equality.right()), equality.nullsMatch());
            if (registry.typed(pair.left()).hashesLike(registry.typed(pair.right()))) {
                keys.add(pair);
                overKeys.set(
                        i,
                        (computedKeys.containsKey(pair.left()) ? pair.left() : equality.left())
                                + (pair.nullsMatch() ? " IS NOT DISTINCT FROM " : " = ")
                                + (computedKeys.containsKey(pair.right()) ? pair.right() : equality.right()));
            }
        }
        return overKeys;
    }

    /** Integers of all widths hash alike, so a cast between them need not be computed. */
    private RelColumn keyColumn(RelExpression value) {
        return value.column()
                .or(() -> value.castOf()
                        .filter(column ->
                                isInteger(registry.typed(column).type()) && isInteger(registry.typeOf(value))))
                .orElseGet(() -> {
                    RelColumn column = registry.define("join_key", value);
                    computedKeys.put(column, value);
                    return column;
                });
    }

    private boolean isInteger(String sqlType) {
        return sqlType.matches("U?(TINYINT|SMALLINT|INTEGER|BIGINT)|HUGEINT");
    }

    Map<RelColumn, RelExpression> computedOn(Function<KeyPair, RelColumn> side) {
        Map<RelColumn, RelExpression> own = new LinkedHashMap<>(computedKeys);
        own.keySet().retainAll(keys.stream().map(side).toList());
        return own;
    }
}
