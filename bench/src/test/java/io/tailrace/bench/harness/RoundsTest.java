package io.tailrace.bench.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.bench.input.Input;
import io.tailrace.bench.input.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.StructVector;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RoundsTest {
    private static final double SECONDS = 0.01;

    private Input input;
    private Input copy;

    @BeforeEach
    void readTheSameRowsTwice(@TempDir Path folder) throws IOException {
        Path file = Files.createFile(folder.resolve("rows.arrows"));
        Workload.NESTED.write(file, 3);
        input = Input.read(file);
        copy = Input.read(file);
    }

    @AfterEach
    void nothingLeaks() {
        for (Input each : List.of(input, copy)) {
            each.batches().forEach(VectorSchemaRoot::close);
            each.allocator().close();
        }
    }

    @Test
    void aSystemThatDeliversEveryRowInAnyOrderIsMeasured() throws Exception {
        Measurement measured = Rounds.measure(round -> deliver(round, 2, 0, 1), input, SECONDS);

        assertThat(measured.work().rows()).isPositive();
        assertThat(measured.work().rows() % (3 * Workload.BATCH_ROWS)).isZero();
        assertThat(Measurement.parse(measured.toLine())).isEqualTo(measured);
    }

    @Test
    void aColdSystemIsCutOffAndMustStillDeliverEveryPassThatItBegan() throws Exception {
        Duration time = Duration.ofMillis(20);

        assertThat(Rounds.measureCold(started -> round -> deliverPasses(round, 0), input, time)
                        .seconds())
                .isGreaterThanOrEqualTo(0.02);
        assertThatThrownBy(() -> Rounds.measureCold(started -> round -> deliverPasses(round, 1), input, time))
                .hasMessageContaining("rows arrived, not");
    }

    private void deliverPasses(Round round, int extraPasses) {
        RowChecksum tally = round.newTally();
        for (int pass = -extraPasses; round.hasPass(pass); pass++) {
            copy.batches().forEach(tally::add);
        }
    }

    @Test
    void aSystemThatLosesOneRowFails() {
        copy.batches().get(1).setRowCount(Workload.BATCH_ROWS - 1);

        assertFails(round -> deliver(round, 0, 1, 2), "12287 rows arrived, not 12288.");
    }

    @Test
    void aSystemThatRepeatsRowsInPlaceOfOthersOnlyWhenTimedFails() {
        assertFails(round -> deliver(round, 0, 1, round.isThorough() ? 2 : 1), "checksum");
    }

    @Test
    void aSystemThatChangesOneNestedByteFails() {
        StructVector places = (StructVector) copy.batches().get(2).getVector("place");
        ((VarCharVector) places.getChild("city")).getDataBuffer().setByte(100, '?');

        assertFails(round -> deliver(round, 0, 1, 2), "checksum");
    }

    @Test
    void aMergeThatIsOutOfOrderFails() {
        assertFails(round -> copy.batches().forEach(round.newTally()::addSorted), "arrived after");
    }

    private void deliver(Round round, int... batches) {
        RowChecksum tally = round.newTally();
        for (int pass = 0; pass < round.passes(); pass++) {
            for (int batch : batches) {
                tally.add(copy.batches().get(batch));
            }
        }
    }

    private void assertFails(Fixture fixture, String message) {
        assertThatThrownBy(() -> Rounds.measure(fixture, input, SECONDS))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining(message);
    }
}
