package io.tailrace.bench.peer;

import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.bench.input.Input;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;

/** A hash shuffle from two senders to two receivers of four lanes, with a DoGet for each sender and lane. */
public final class FlightShuffleFixture implements Fixture {
    private static final int SIDE = 2;
    private static final int LANES = 8;

    private final Input input;
    private final String key;
    private final List<FlightSender> senders = new ArrayList<>();

    public FlightShuffleFixture(Input input, String key) throws IOException {
        this.input = input;
        this.key = key;
        for (int sender = 0; sender < SIDE; sender++) {
            senders.add(FlightSender.start(input, SIDE));
        }
    }

    @Override
    public void run(Round round) throws Exception {
        TaskGroup tasks = new TaskGroup();
        for (int index = 0; index < SIDE; index++) {
            FlightSender sender = senders.get(index);
            List<FlightOutput> outputs = new ArrayList<>();
            for (int lane = 0; lane < LANES; lane++) {
                int receiver = lane * SIDE / LANES;
                tasks.start(() -> sender.read(receiver, round.newTally()));
                outputs.add(sender.nextOutput());
            }
            List<VectorSchemaRoot> share = input.share(index, SIDE);
            tasks.start(() -> {
                CopyingPartitioner partitioner = new CopyingPartitioner(outputs, key);
                for (int pass = 0; round.hasPass(pass); pass++) {
                    share.forEach(partitioner::write);
                }
                partitioner.finish();
            });
        }
        tasks.await();
    }
}
