package io.tailrace.jobs.internal.sql.algebra;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** An operator of DuckDB's optimised plan. Operators are told apart by identity. */
public sealed interface RelNode {
    List<RelNode> inputs();

    /** An operator with one input. */
    sealed interface Unary extends RelNode {
        RelNode input();

        @Override
        default List<RelNode> inputs() {
            return List.of(input());
        }
    }

    /**
     * A table of the job.
     *
     * @param distinctValues gives a guess for a column, by its index, if the table's files allow one
     */
    record Table(
            String name,
            long rows,
            long bytes,
            List<String> columnNames,
            List<String> columnTypes,
            IntFunction<OptionalLong> distinctValues) {}

    /** Reads a table, with a column for each of the table's. */
    record Scan(Table table, List<RelColumn> columns) implements RelNode {
        @Override
        public List<RelNode> inputs() {
            return List.of();
        }
    }

    /** Rows that are written out in the query. */
    record Values(List<List<RelExpression>> rows, List<RelColumn> columns) implements RelNode {
        @Override
        public List<RelNode> inputs() {
            return List.of();
        }
    }

    /** Joins each row to those of a table function, whose arguments may be the row's columns. */
    record TableFunction(RelNode input, RelExpression call, boolean withOrdinality, List<RelColumn> columns)
            implements Unary {}

    /** Keeps the rows that meet all the conditions. */
    record Filter(RelNode input, List<RelExpression> conditions) implements Unary {}

    /** Adds columns. If it unnests, a row may become any number of rows. */
    record Project(RelNode input, Map<RelColumn, RelExpression> computed, boolean unnests) implements Unary {}

    /** A call of a window function, which is ordered if its window has an ORDER BY. */
    record WindowCall(RelColumn output, RelExpression call, List<RelColumn> partitionBy, boolean isOrdered) {}

    /** Adds a column for each call. */
    record Window(RelNode input, List<WindowCall> calls) implements Unary {}

    /**
     * A call of an aggregate function.
     *
     * @param isOrdered whether it has an ORDER BY of its own
     * @param dependsOnOrder whether its input's order may change its value
     */
    record AggregateCall(
            RelColumn output,
            RelExpression call,
            String function,
            List<RelExpression> arguments,
            boolean isDistinct,
            boolean isOrdered,
            boolean dependsOnOrder) {}

    /**
     * Outputs the keys, the calls and the groupings, for each group.
     *
     * @param groupingSets empty for a plain GROUP BY
     * @param groupings the calls of {@code GROUPING}
     */
    record Aggregate(
            RelNode input,
            List<RelColumn> keys,
            List<List<RelColumn>> groupingSets,
            List<AggregateCall> calls,
            Map<RelColumn, RelExpression> groupings)
            implements Unary {

        /** The keys that every grouping set has. */
        public List<RelColumn> commonKeys() {
            return keys.stream()
                    .filter(key -> groupingSets.stream().allMatch(set -> set.contains(key)))
                    .toList();
        }
    }

    /** A key of an ORDER BY. */
    record Ordering(RelExpression value, boolean descending, boolean nullsFirst) {
        /** As SQL. */
        @Override
        public String toString() {
            return value + (descending ? " DESC" : " ASC") + (nullsFirst ? " NULLS FIRST" : " NULLS LAST");
        }
    }

    /** Keeps the first row, in that order, of those that are equal in the keys. */
    record DistinctOn(RelNode input, List<RelColumn> keys, List<Ordering> order) implements Unary {}

    /** ORDER BY. */
    record Sort(RelNode input, List<Ordering> order) implements Unary {}

    /**
     * LIMIT and OFFSET.
     *
     * @param clause gives both as SQL
     * @param rowsNeeded how many of the input's first rows decide the result, if that is known
     */
    record Limit(RelNode input, Supplier<String> clause, OptionalLong rowsNeeded) implements Unary {}

    /** A comparison of a value of a join's left side with one of its right side. */
    record Equality(RelExpression left, RelExpression right, boolean nullsMatch) {}

    /** One term of a join's condition. */
    record JoinCondition(RelExpression whole, Optional<Equality> equality) {}

    /**
     * A join. With no condition, it is a cross product.
     *
     * @param mark the column that a mark join adds
     */
    record Join(
            RelNode left,
            RelNode right,
            JoinType type,
            boolean isAsOf,
            List<JoinCondition> conditions,
            Optional<RelColumn> mark)
            implements RelNode {
        @Override
        public List<RelNode> inputs() {
            return List.of(left, right);
        }

        /** An inner join with its sides exchanged. */
        public Join flipped() {
            List<JoinCondition> mirrored = conditions.stream()
                    .map(condition -> new JoinCondition(
                            condition.whole(),
                            condition
                                    .equality()
                                    .map(sides -> new Equality(
                                            /* left= */ sides.right(), /* right= */ sides.left(), sides.nullsMatch()))))
                    .toList();
            return new Join(/* left= */ right, /* right= */ left, type, isAsOf, mirrored, mark);
        }

        /** Whether this is the form of a subquery, which in one DuckDB leaves the outer rows in their order. */
        public boolean keepsLeftOrder() {
            return conditions.isEmpty() || !type.outputsRight() || type == JoinType.SINGLE;
        }
    }

    /** A query's rows, and its columns in order. A column may be there twice. */
    record Output(RelNode node, List<RelColumn> columns) {}

    /** A {@code UNION ALL}, or an {@code INTERSECT} or {@code EXCEPT} with or without {@code ALL}. */
    record SetOperation(String operator, List<Output> operands, List<RelColumn> columns) implements RelNode {
        @Override
        public List<RelNode> inputs() {
            return operands.stream().map(Output::node).toList();
        }

        public boolean isUnion() {
            return operator.equals("UNION ALL");
        }
    }

    /** Reads a CTE, which is evaluated once for all the scans that share its definition. */
    record CteScan(Output definition, List<RelColumn> columns) implements Unary {
        @Override
        public RelNode input() {
            return definition.node();
        }
    }
}
