package io.tailrace.simulation;

import io.tailrace.Source;
import io.tailrace.data.Batch;

/** Reads a source to its end, or closes it after some batches. */
final class SimulatedConsumer extends SimulatedDriver {
    private final RowOracle model;
    private final int receiver;
    private final int driver;
    private final Source source;

    private long batchesWanted;

    SimulatedConsumer(
            EventSimulator simulator, RowOracle model, int receiver, int driver, Source source, long batchesWanted) {
        super(simulator);
        this.model = model;
        this.receiver = receiver;
        this.driver = driver;
        this.source = source;
        this.batchesWanted = batchesWanted;
    }

    @Override
    void step() {
        if (batchesWanted == 0) {
            end();
            return;
        }
        try (Batch batch = source.poll()) {
            if (batch != null) {
                batchesWanted--;
                model.read(receiver, driver, batch);
                again();
            } else if (source.isFinished()) {
                model.finished(receiver, driver);
                end();
            } else {
                when(source.ready());
            }
        }
    }

    @Override
    void release() {
        source.close();
    }
}
