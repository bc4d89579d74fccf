package io.tailrace.bench.peer;

import io.tailrace.bench.harness.Crew;
import io.tailrace.bench.harness.Rig;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.input.Input;
import java.io.IOException;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Whole batches through one DoGet. */
public final class FlightStreamRig implements Rig {
    private final Input input;
    private final FlightSender sender;

    public FlightStreamRig(Input input) throws IOException {
        this.input = input;
        sender = FlightSender.start(input, 1);
    }

    @Override
    public void run(Round round) throws Exception {
        Crew crew = new Crew();
        crew.start(() -> sender.read(0, round.newTally()));
        FlightOutput output = sender.nextOutput();
        for (int pass = 0; pass < round.passes(); pass++) {
            for (VectorSchemaRoot batch : input.batches()) {
                Input.load(batch, output.root());
                output.send();
            }
        }
        output.finish();
        crew.await();
    }
}
