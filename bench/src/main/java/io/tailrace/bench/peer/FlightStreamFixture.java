package io.tailrace.bench.peer;

import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.bench.input.Input;
import java.io.IOException;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Whole batches through one DoGet. */
public final class FlightStreamFixture implements Fixture {
    private final Input input;
    private final FlightSender sender;

    public FlightStreamFixture(Input input) throws IOException {
        this.input = input;
        sender = FlightSender.start(input, 1);
    }

    @Override
    public void run(Round round) throws Exception {
        TaskGroup tasks = new TaskGroup();
        tasks.start(() -> sender.read(0, round.newTally()));
        FlightOutput output = sender.nextOutput();
        for (int pass = 0; pass < round.passes(); pass++) {
            for (VectorSchemaRoot batch : input.batches()) {
                Input.load(batch, output.root());
                output.send();
            }
        }
        output.finish();
        tasks.await();
    }
}
