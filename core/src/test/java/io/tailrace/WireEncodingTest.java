package io.tailrace;

import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WireEncodingTest {
    private static final int ROWS = 20_000;

    @ParameterizedTest
    @CsvSource({
        "NONE, SAMPLED, 1, 1, 1",
        "NONE, OFF, 1, 1, 1",
        "NONE, FORCED, 1, 0, 0.05",
        "AUTO, FORCED, 1, 0, 0.05",
        "LZ4, OFF, 1, 0.3, 0.7",
        "ZSTD, OFF, 1, 0.05, 0.3",
        "LZ4, SAMPLED, 1, 0, 0.05",
        "ZSTD, FORCED, 0, 1, 1"
    })
    void theSettingsDecideWhatShareOfTheBytesTravels(
            Compression compression, ColumnEncoding columns, int receiver, double least, double most) throws Exception {
        try (Cluster cluster = new Cluster(2)) {
            Exchange exchange = cluster.keys(Partitioning.gather(), on(0), receiver)
                    .compression(compression)
                    .columnEncoding(columns)
                    .build();
            List<Query> query = cluster.query();
            Source source = query.get(receiver).openReceiver(exchange, 0).source(0);
            Future<Void> sent = cluster.send(query.get(0).openSink(exchange, 0), 0, ROWS);

            assertThat(Cluster.keysOf(source))
                    .isEqualTo(LongStream.range(0, ROWS).boxed().toList());
            sent.get();
            Counters total = query.get(0).profile().exchanges().get(0).total();
            double moved = total.get(Counter.NETWORK_BYTES) + total.get(Counter.PASS_THROUGH_BYTES);
            assertThat(moved / total.get(Counter.RAW_BYTES)).isBetween(least, most);
            Cluster.finish(query);
        }
    }
}
