package io.tailrace.pipeline;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.data.Batch;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** A source, any number of processors, and a sink. Each of its drivers gets operators of its own. Immutable. */
public final class Pipeline {
    /** One end of a pipeline. */
    sealed interface Terminal<T extends Operator> {}

    record AtOperator<T extends Operator>(Operator.Factory<? extends T> factory) implements Terminal<T> {}

    record AtExchange<T extends Operator>(String name, Schema schema) implements Terminal<T> {}

    /** A runtime filter that a pipeline builds from these columns. */
    record BuiltFilter(String name, List<String> keys) {}

    final Terminal<SourceOperator> source;
    final List<Operator.Factory<? extends Processor>> processors;
    final Terminal<SinkOperator> sink;
    final List<BuiltFilter> filters;
    final int drivers;

    private Pipeline(Builder builder, Terminal<SinkOperator> sink) {
        source = builder.source;
        processors = List.copyOf(builder.processors);
        filters = List.copyOf(builder.filters);
        drivers = builder.drivers;
        this.sink = sink;
    }

    /** Starts at a source of the caller's, which yields this schema. */
    public static Builder from(Schema schema, Operator.Factory<? extends SourceOperator> source) {
        return new Builder(schema, new AtOperator<>(source));
    }

    /** Starts at the plan's exchange of that name, plain or merging, which must have this schema. */
    public static Builder fromExchange(String exchange, Schema schema) {
        return new Builder(schema, new AtExchange<>(exchange, schema));
    }

    /** Collects a pipeline's steps, in order. Not thread-safe. All drivers call its functions and factories at once. */
    public static final class Builder {
        private final Terminal<SourceOperator> source;
        private final List<Operator.Factory<? extends Processor>> processors = new ArrayList<>();
        private final List<BuiltFilter> filters = new ArrayList<>();
        private Schema schema;
        private int drivers = 1;

        private Builder(Schema schema, Terminal<SourceOperator> source) {
            this.schema = schema;
            this.source = source;
        }

        /** The degree of parallelism in each instance of the fragment. Default 1. */
        @CanIgnoreReturnValue
        public Builder drivers(int drivers) {
            if (drivers < 1) {
                throw new IllegalArgumentException("A pipeline needs at least one driver, not " + drivers + ".");
            }
            this.drivers = drivers;
            return this;
        }

        /** Adds a processor of the caller's, which yields this schema. */
        @CanIgnoreReturnValue
        public Builder then(Schema output, Operator.Factory<? extends Processor> processor) {
            processors.add(processor);
            schema = output;
            return this;
        }

        /** Keeps the rows that pass. {@code condition} borrows each batch, and returns a test of its row numbers. */
        @CanIgnoreReturnValue
        public Builder filter(Function<Batch, IntPredicate> condition) {
            Schema rows = schema;
            return then(
                    rows, context -> new FilterOperator(condition, new SelectedRowCopier(rows, context.allocator())));
        }

        /** Keeps these columns, in this order, with no copy. */
        @CanIgnoreReturnValue
        public Builder project(String... columns) {
            int[] places = SchemaChecks.places(schema, List.of(columns));
            if (Arrays.stream(places).distinct().count() < places.length) {
                throw new IllegalArgumentException(
                        "A projection may list a column only once, not as in " + List.of(columns) + ".");
            }
            List<Field> fields = schema.getFields();
            return then(
                    new Schema(Arrays.stream(places).mapToObj(fields::get).toList()),
                    context -> new ProjectOperator(places, fields.size()));
        }

        /**
         * Computes a batch from each. {@code function} borrows its argument, and returns that or a new batch, which the
         * pipeline then owns. The argument is closed afterwards, so a new batch must not contain its vectors: transfer
         * them.
         */
        @CanIgnoreReturnValue
        public Builder map(Schema output, UnaryOperator<Batch> function) {
            return then(output, context -> new TransformOperator() {
                @Override
                Batch apply(Batch batch) {
                    return function.apply(batch);
                }
            });
        }

        /** Passes at most this many rows in each instance, over all its drivers, and then stops what is upstream. */
        @CanIgnoreReturnValue
        public Builder limit(long rows) {
            if (rows < 0) {
                throw new IllegalArgumentException("A limit cannot be negative, as " + rows + " is.");
            }
            Schema input = schema;
            Object step = new Object();
            return then(
                    input,
                    context -> new LimitOperator(
                            context.shared(
                                    step, LimitOperator.Allowance.class, () -> new LimitOperator.Allowance(rows)),
                            new SelectedRowCopier(input, context.allocator())));
        }

        /** Builds a runtime filter, for {@link Plan.Builder#applyFilter}, from these columns of the rows that pass. */
        @CanIgnoreReturnValue
        public Builder buildFilter(String name, String... columns) {
            List<String> keys = List.of(columns);
            if (SchemaChecks.places(schema, keys).length == 0) {
                throw new IllegalArgumentException("Filter '" + name + "' needs at least one column.");
            }
            int place = filters.size();
            filters.add(new BuiltFilter(name, keys));
            return then(schema, context -> new RuntimeFilterBuildOperator(context.filterPart(place)));
        }

        /** Ends at a sink of the caller's. */
        public Pipeline to(Operator.Factory<? extends SinkOperator> sink) {
            return new Pipeline(this, new AtOperator<>(sink));
        }

        /** Ends at the plan's exchange of that name, which must have the schema of the last step. */
        public Pipeline toExchange(String exchange) {
            return new Pipeline(this, new AtExchange<>(exchange, schema));
        }
    }
}
