package io.tailrace.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.profile.Counter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CoordinatorTest {
    @TempDir
    Path folder;

    @Test
    void workersInOtherProcessesRunANotInAndASkewedJoin() throws Exception {
        // Half of the probe's rows have the key 7, one is null, and the rest have an odd key each.
        Path probe =
                table("probe", 6, 30_000, row -> row == 0 ? null : row % 2 == 0 ? Long.valueOf(7) : Long.valueOf(row));
        try (Coordinator coordinator = new Coordinator()) {
            coordinator.startWorkers(3);

            assertThat(coordinator.notIn(probe, table("seven", 1, 1, row -> 7L)).rows())
                    .isEqualTo(14_999);
            assertThat(coordinator
                            .notIn(probe, table("with null", 2, 10, row -> row == 9 ? null : Long.valueOf(row)))
                            .rows())
                    .isZero();
            assertThat(coordinator
                            .notIn(probe, table("empty", 0, 0, row -> null))
                            .rows())
                    .isEqualTo(30_000);

            Coordinator.Result join = coordinator.join(probe, table("twice", 4, 20_000, row -> row % 10_000L));
            assertThat(join.rows()).isEqualTo(2 * (14_999 + 5_000));
            assertThat(join.profile().exchange("probe").receivers())
                    .hasSize(3)
                    .allSatisfy(receiver -> assertThat(receiver.drivers().get(0).get(Counter.ROWS_RECEIVED))
                            .isLessThan(11_500));
        }
    }

    private Path table(String name, int splits, int rows, IntFunction<Long> key) throws IOException {
        Path table = Files.createDirectory(folder.resolve(name));
        for (int split = 0; split < splits; split++) {
            Files.write(
                    table.resolve(split + ".txt"),
                    IntStream.range(split * rows / splits, (split + 1) * rows / splits)
                            .mapToObj(key)
                            .map(String::valueOf)
                            .toList());
        }
        return table;
    }
}
