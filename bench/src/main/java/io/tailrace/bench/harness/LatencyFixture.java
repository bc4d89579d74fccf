package io.tailrace.bench.harness;

import io.tailrace.bench.input.Input;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;

/** A fixture that times one small batch after another. */
public abstract class LatencyFixture implements Fixture {
    protected static final int PING_ROWS = 16;
    private static final int PINGS = 200;

    private final List<VectorSchemaRoot> pings;

    /** Moves one batch, and adds what arrives to the checksum. */
    @FunctionalInterface
    protected interface Trip {
        void make(VectorSchemaRoot ping, RowChecksum tally) throws Exception;
    }

    protected LatencyFixture(Input input) {
        pings = input.batches().stream()
                .limit(PINGS)
                .map(batch -> batch.slice(0, PING_ROWS))
                .toList();
    }

    @Override
    public final List<VectorSchemaRoot> pass(Input input) {
        return pings;
    }

    /** Makes and times all the trips of a round. */
    protected final void time(Round round, Trip trip) throws Exception {
        RowChecksum tally = round.newTally();
        for (int pass = 0; pass < round.passes(); pass++) {
            for (VectorSchemaRoot ping : pings) {
                long start = System.nanoTime();
                trip.make(ping, tally);
                round.recordOperation(System.nanoTime() - start);
            }
        }
    }
}
