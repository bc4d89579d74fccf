package io.tailrace.jobs.internal.sql.analysis;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** An operator of a plan, reduced to which rows it needs together and which columns it copies. Columns are positions. */
sealed interface LogicalOperator {
    /** The name of each output column, for messages. */
    List<String> names();

    List<LogicalOperator> inputs();

    default int width() {
        return names().size();
    }

    /** An operator with one input. */
    sealed interface Unary extends LogicalOperator {
        LogicalOperator input();

        @Override
        default List<String> names() {
            return input().names();
        }

        @Override
        default List<LogicalOperator> inputs() {
            return List.of(input());
        }
    }

    /** An operator with no input. */
    sealed interface Leaf extends LogicalOperator {
        @Override
        default List<LogicalOperator> inputs() {
            return List.of();
        }
    }

    /** Reads the named columns of a table or a stage. */
    record Scan(String relation, List<String> names) implements Leaf {}

    /** Rows that follow from the statement's text alone. */
    record Constant(List<String> names, boolean empty) implements Leaf {}

    /** The distinct values that the rows to the left of a correlated join give to the subquery on its right. */
    record Correlated(int join, List<String> names) implements Leaf {}

    /**
     * Turns each row by itself into any number of rows.
     *
     * @param copies for each column that has the value of an input column, that input column
     * @param computed the derivation of each column that has an expression
     */
    record RowWise(
            LogicalOperator input, List<String> names, Map<Integer, Integer> copies, Map<Integer, Derivation> computed)
            implements Unary {
        Derivation derivation(int column) {
            Integer copied = copies.get(column);
            return computed.getOrDefault(column, copied == null ? Derivation.NONE : Derivation.copyOf(copied));
        }
    }

    /** Drops rows by a condition that reads these columns. */
    record Filter(LogicalOperator input, Set<Integer> reads) implements Unary {}

    /** Passes its rows to something that may treat them differently from one run to the next. */
    record Nondeterministic(LogicalOperator input, String what) implements Unary {}

    /**
     * Outputs a row for each group.
     *
     * @param keys the input columns in which the rows of a group are equal, under every grouping set
     * @param copies as for {@link RowWise}
     * @param groups the derivations of the first output columns
     * @param aggregates the derivations of the columns after those
     */
    record Group(
            LogicalOperator input,
            String verb,
            Set<Integer> keys,
            List<String> names,
            Map<Integer, Integer> copies,
            List<Derivation> groups,
            List<Derivation> aggregates)
            implements Unary {}

    /** Keeps its rows, but looks at all that are equal in the keys. */
    record Window(LogicalOperator input, String verb, Set<Integer> keys) implements Unary {}

    /** Keeps rows by their count or position, in the order of the columns {@code orderedBy}. */
    record Limit(LogicalOperator input, String verb, boolean skips, Set<Integer> orderedBy) implements Unary {}

    /** UNION ALL. */
    record Union(List<LogicalOperator> inputs) implements LogicalOperator {
        @Override
        public List<String> names() {
            return inputs.get(0).names();
        }
    }

    /**
     * Outputs the left columns, and then the right ones, a mark or nothing, as its kind says.
     *
     * @param reads the columns in its conditions, with the right side's counted after the left side's
     * @param correlation what each {@link Correlated} to its right reads
     */
    record Join(
            LogicalOperator left,
            LogicalOperator right,
            JoinKind kind,
            List<Equality> equalities,
            Set<Integer> reads,
            Optional<Correlation> correlation,
            List<String> names)
            implements LogicalOperator {
        @Override
        public List<LogicalOperator> inputs() {
            return List.of(left, right);
        }
    }

    /** A join condition between a column of each side, each counted within its side. */
    record Equality(int left, int right, boolean nullsMatch) {
        /** The same term of a join whose sides are exchanged. */
        Equality commuted() {
            return new Equality(/* left= */ right, /* right= */ left, nullsMatch);
        }
    }

    /** The left columns that a subquery uses, by their index in its {@link Correlated} rows. */
    record Correlation(int join, int width, Map<Integer, Integer> copies) {}
}
