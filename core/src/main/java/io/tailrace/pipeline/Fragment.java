package io.tailrace.pipeline;

import io.tailrace.pipeline.Pipeline.AtExchange;
import io.tailrace.spec.Address;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The part of a plan between exchanges.
 *
 * @param nodes the node of each instance
 * @param main the pipeline that gives the fragment's output, under the fragment's name
 * @param feeders pipelines that serve it within each instance
 */
record Fragment(List<Address> nodes, NamedPipeline main, List<NamedPipeline> feeders) {
    /** A pipeline, with the name that it has in messages and in the profile. */
    record NamedPipeline(String name, Pipeline pipeline) {
        Optional<AtExchange<?>> input() {
            return pipeline.source instanceof AtExchange<?> end ? Optional.of(end) : Optional.empty();
        }

        Optional<AtExchange<?>> output() {
            return pipeline.sink instanceof AtExchange<?> end ? Optional.of(end) : Optional.empty();
        }
    }

    String name() {
        return main.name();
    }

    /** Feeders come first, as their work does. */
    List<NamedPipeline> stages() {
        return Stream.concat(feeders.stream(), Stream.of(main)).toList();
    }

    boolean writes(String exchange) {
        return main.output().filter(end -> end.name().equals(exchange)).isPresent();
    }
}
