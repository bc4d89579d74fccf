package io.tailrace.bench.harness;

import io.tailrace.bench.input.Input;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;

/** A system that is started and connected, and ready to move its input any number of times. It lives until its JVM ends. */
public interface Fixture {
    double USUAL_ROUND_SECONDS = 0.7;

    /** Starts a system. */
    @FunctionalInterface
    interface Factory {
        Fixture start(Input input) throws Exception;
    }

    /** Moves {@link #pass} as often as the round asks, and adds all that arrives to the round's tallies. */
    void run(Round round) throws Exception;

    /** The batches that one pass must deliver. */
    default List<VectorSchemaRoot> pass(Input input) {
        return input.batches();
    }

    /** The fewest rounds that the system needs to reach its full speed. */
    default int warmUpRounds() {
        return 1;
    }

    /** How long a round should last for the cost of starting it not to count. */
    default double roundSeconds() {
        return USUAL_ROUND_SECONDS;
    }
}
