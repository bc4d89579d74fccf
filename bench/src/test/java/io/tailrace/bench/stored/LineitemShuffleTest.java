package io.tailrace.bench.stored;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.bench.tpch.TpchData;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LineitemShuffleTest {
    @Test
    void everyModeGivesTheAnswerThatSparkGave(@TempDir Path data) throws Exception {
        TpchData.main(new String[] {"0.001", data.toString(), "lineitem"});

        try (LineitemShuffle shuffle = new LineitemShuffle(data)) {
            for (LineitemShuffle.ShuffleMode mode : LineitemShuffle.ShuffleMode.values()) {
                assertThat(shuffle.run(mode)).as(mode.name()).isEqualTo("6005|196540646");
            }
        }
    }
}
