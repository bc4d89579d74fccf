package io.tailrace;

import static io.tailrace.testing.Cluster.await;
import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.Counter;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Drivers that read in an order which bounded buffers alone cannot serve. */
class SpillTest extends ClusterFixture {
    private static final int ROWS = 300_000;
    private static final QueryOptions IMPATIENT =
            QueryOptions.builder().stallTimeout(Duration.ofMillis(400)).build();

    @TempDir
    Path folder;

    private List<Query> query;
    private Receiver receiver;
    private Future<Void> sent;

    private void sendToTwoLanes(QueryOptions options) {
        Exchange exchange = cluster.keys(Partitioning.hash("k"), on(0), 1)
                .driversPerReceiver(2)
                .keepOrder()
                .receiverBufferBytes(256 << 10)
                .sinkBufferBytes(256 << 10)
                .build();
        query = cluster.query(options);
        receiver = query.get(1).openReceiver(exchange, 0);
        sent = cluster.send(query.get(0).openSink(exchange, 0), 0, ROWS);
    }

    private void startWithSpill(long quotaBytes) {
        start(2, node -> node.spill(folder, quotaBytes).spillDelay(Duration.ofMillis(20)));
    }

    private long spilledBytes() {
        return query.get(1).profile().exchange("x").total().get(Counter.SPILLED_BYTES);
    }

    private long spillFileBytes() {
        return cluster.node(1).metric(NodeMetric.SPILL_FILE_BYTES);
    }

    @Test
    void lanesThatAreReadOneAfterAnotherArriveWholeAndInOrder() throws Exception {
        startWithSpill(Long.MAX_VALUE);
        sendToTwoLanes(QueryOptions.defaults());

        List<Long> first = keysOf(receiver.source(0));
        List<Long> second = keysOf(receiver.source(1));

        assertThat(first).isSorted();
        assertThat(second).isSorted();
        assertThat(Stream.concat(first.stream(), second.stream()).sorted().toList())
                .isEqualTo(upTo(ROWS));
        assertThat(spilledBytes()).isGreaterThan(8L * second.size() - (256 << 10));
        sent.get();
        Cluster.finish(query);
        await("the spill file is gone", () -> spillFileBytes() == 0);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void withoutSpillTheyEndInAnErrorThatSaysWhichSinkWaitsOnWhichReceiver() {
        start(2);
        sendToTwoLanes(IMPATIENT);

        assertThatThrownBy(() -> keysOf(receiver.source(0)))
                .hasMessageContaining(
                        "sender 0 on " + cluster.node(0).address() + " waits on receiver 0 of exchange 'x'")
                .hasMessageContaining("no spill folder");

        assertThat(failureOf(sent).kind()).isEqualTo(Kind.STALLED);
    }

    @Test
    void aQuotaThatIsTooSmallEndsInAnErrorThatNamesItAndLeavesNoFile() {
        startWithSpill(300_000);
        sendToTwoLanes(IMPATIENT);

        assertThatThrownBy(() -> keysOf(receiver.source(0))).hasMessageContaining("spill quota of 300000 bytes");

        assertThat(spilledBytes()).isBetween(1L, 300_000L);
        await("the spill file is gone", () -> spillFileBytes() == 0);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aFolderThatCannotBeWrittenFailsTheQueryAndNamesIt() throws IOException {
        Path vanishing = Files.createDirectory(folder.resolve("vanishing"));
        start(2, node -> node.spill(vanishing, Long.MAX_VALUE).spillDelay(Duration.ZERO));
        Files.delete(vanishing);

        sendToTwoLanes(QueryOptions.defaults());

        assertThat(failureOf(sent))
                .returns(Kind.SPILL, ExchangeException::kind)
                .hasMessageContaining(vanishing.toString());
    }

    @Test
    void aCancelRemovesWhatWasSpilled() throws Exception {
        startWithSpill(Long.MAX_VALUE);
        sendToTwoLanes(QueryOptions.defaults());
        sent.get();
        assertThat(spillFileBytes()).isGreaterThan(1 << 20);

        query.get(0).cancel("enough");

        await("the spill file is gone", () -> spillFileBytes() == 0);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void closingASpilledLaneCountsItsRowsAsDropped() throws Exception {
        startWithSpill(Long.MAX_VALUE);
        sendToTwoLanes(QueryOptions.defaults());
        int read = keysOf(receiver.source(0)).size();

        receiver.source(1).close();

        Cluster.finish(query);
        await(
                "every row is counted",
                () -> query.get(1).profile().exchange("x").total().get(Counter.ROWS_DROPPED) == ROWS - read);
    }
}
