package io.tailrace.jobs.internal.sql.analysis;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * The columns of tables from which an output column of a query comes.
 *
 * @param unchanged whether each of its values is null or a value of one of the sources
 */
public record ColumnLineage(Set<Source> sources, boolean unchanged) {
    private static final ColumnLineage ALWAYS_NULL = new ColumnLineage(Set.of(), true);
    private static final ColumnLineage CONSTANT = new ColumnLineage(Set.of(), false);

    /** A column of a table. */
    public record Source(String table, String column) {
        @Override
        public String toString() {
            return table + "." + column;
        }
    }

    /** The lineage of each of the plan's output columns. */
    static List<ColumnLineage> of(LogicalOperator plan) {
        return new Tracer().of(plan);
    }

    private ColumnLineage or(ColumnLineage other) {
        Set<Source> both = new LinkedHashSet<>(sources);
        both.addAll(other.sources);
        return new ColumnLineage(both, unchanged && other.unchanged);
    }

    private static ColumnLineage of(Derivation derivation, List<ColumnLineage> input) {
        // A count says nothing of the values that it counts.
        return derivation.function().matches("count.*|approx_count_distinct|len|length|array_length")
                ? CONSTANT
                : derivation.selects().orElse(derivation.reads()).stream()
                        .map(input::get)
                        .reduce(derivation.selects().isPresent() ? ALWAYS_NULL : CONSTANT, ColumnLineage::or);
    }

    private static final class Tracer {
        private final IdentityHashMap<LogicalOperator, List<ColumnLineage>> traced = new IdentityHashMap<>();
        private final Map<Integer, List<ColumnLineage>> correlated = new HashMap<>();

        List<ColumnLineage> of(LogicalOperator operator) {
            List<ColumnLineage> columns = traced.get(operator);
            if (columns == null) {
                columns = trace(operator);
                traced.put(operator, columns);
            }
            return columns;
        }

        private List<ColumnLineage> trace(LogicalOperator operator) {
            if (operator instanceof LogicalOperator.Scan scan) {
                return scan.names().stream()
                        .map(name -> new ColumnLineage(Set.of(new Source(scan.relation(), name)), true))
                        .toList();
            } else if (operator instanceof LogicalOperator.Constant constant) {
                return Collections.nCopies(constant.width(), constant.empty() ? ALWAYS_NULL : CONSTANT);
            } else if (operator instanceof LogicalOperator.Correlated values) {
                return requireNonNull(correlated.get(values.join()));
            } else if (operator instanceof LogicalOperator.RowWise rowWise) {
                return columns(rowWise.width(), i -> ColumnLineage.of(rowWise.derivation(i), of(rowWise.input())));
            } else if (operator instanceof LogicalOperator.Group group) {
                List<Derivation> all = new ArrayList<>(group.groups());
                all.addAll(group.aggregates());
                return columns(
                        group.width(),
                        i -> i < all.size() ? ColumnLineage.of(all.get(i), of(group.input())) : CONSTANT);
            } else if (operator instanceof LogicalOperator.Join join) {
                return join(join);
            }
            return columns(
                    operator.width(),
                    i -> operator.inputs().stream()
                            .map(input -> of(input).get(i))
                            .reduce(ALWAYS_NULL, ColumnLineage::or));
        }

        private List<ColumnLineage> join(LogicalOperator.Join join) {
            List<ColumnLineage> left = of(join.left());
            join.correlation()
                    .ifPresent(used -> correlated.put(used.join(), columns(used.width(), i -> {
                        Integer copied = used.copies().get(i);
                        return copied == null ? CONSTANT : left.get(copied);
                    })));
            List<ColumnLineage> all = new ArrayList<>(left);
            all.addAll(join.kind().outputsRightColumns() ? of(join.right()) : List.of(CONSTANT));
            return all.subList(0, join.width());
        }

        private static List<ColumnLineage> columns(int width, IntFunction<ColumnLineage> column) {
            return IntStream.range(0, width).mapToObj(column).toList();
        }
    }
}
