package io.tailrace.flight;

import static org.apache.arrow.flight.FlightStatusCode.CANCELLED;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.profile.NodeMetric;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class IdleExchangesTest extends GatewayFixture {
    private static final int MEMORY_BYTES = 32 << 20;

    private void startSmall() {
        start(Gateway.builder().memoryLimitBytes(MEMORY_BYTES));
    }

    private void assertAllParked() {
        assertThat(gateway.node().metric(NodeMetric.OPEN_QUERIES)).isZero();
        assertThat(gateway.metric(GatewayMetric.OPEN_EXCHANGES)).isPositive();
    }

    private void awaitNothingHeld() {
        await(() -> gateway.metric(GatewayMetric.OPEN_EXCHANGES) == 0
                && gateway.node().metric(NodeMetric.MEMORY_BYTES) == 0);
        assertThat(gateway.node().metric(NodeMetric.TOTAL_FAILED_QUERIES)).isZero();
    }

    /** Running, about ten would fit. */
    @Test
    void hundredsOfSmallUnreadExchangesFitTheLeastMemory() throws Exception {
        startSmall();
        int exchanges = 300;
        for (int i = 0; i < exchanges; i++) {
            create("{'name': 'x" + i + "', 'senders': " + (1 + i % 2) + ", 'partitions': 2, 'by': ['k']}");
            put("x" + i, 0, LongStream.range(i, i + 100));
        }
        assertAllParked();

        for (int i = 0; i < exchanges; i++) {
            if (i % 2 == 1) {
                put("x" + i, 1, LongStream.empty());
            }
            List<Long> rows = new ArrayList<>(get("x" + i + "/0"));
            rows.addAll(get("x" + i + "/1"));
            assertThat(rows).containsExactlyInAnyOrderElementsOf(range(i, i + 100));
        }
        assertThat(gateway.metric(GatewayMetric.TOTAL_ROWS_GOT)).isEqualTo(exchanges * 100L);
        awaitNothingHeld();
    }

    @Test
    void aReaderGetsTheParkedRowsAndThenThoseOfLaterSenders() throws Exception {
        startSmall();
        create("{'name': 'x', 'senders': 4, 'partitions': 2, 'partitioning': 'broadcast'}");
        put("x", 2, LongStream.range(0, 10));
        put("x", 0, LongStream.range(10, 20));
        assertAllParked();
        Future<List<Long>> early = threads.submit(() -> get("x/0"));
        await(() -> gateway.metric(GatewayMetric.TOTAL_ROWS_GOT) == 20);
        put("x", 3, LongStream.range(20, 30));
        put("x", 1, LongStream.range(30, 40));

        assertThat(early.get()).isEqualTo(range(0, 40));
        assertThat(get("x/1")).isEqualTo(range(0, 40));
        awaitNothingHeld();
    }

    @Test
    void aLargeSenderAfterASmallOneKeepsTheExchangeRunning() throws Exception {
        start();
        create("{'name': 'x', 'senders': 2}");
        put("x", 0, LongStream.range(0, 10));
        put("x", 1, LongStream.range(10, 200_000));

        assertThat(gateway.node().metric(NodeMetric.OPEN_QUERIES)).isOne();
        assertThat(get("x/0")).isEqualTo(range(0, 200_000));
        awaitNothingHeld();
    }

    @Test
    void aMergeIsParkedOnceItHasEverySender() throws Exception {
        startSmall();
        create("{'name': 'x', 'senders': 2, 'merge': ['k'], 'offset': 3, 'limit': 10}");
        put("x", 0, LongStream.range(0, 50).map(k -> 2 * k + 1));
        assertThat(gateway.node().metric(NodeMetric.OPEN_QUERIES)).isOne();
        put("x", 1, LongStream.range(0, 50).map(k -> 2 * k));

        assertAllParked();
        assertThat(get("x/0")).isEqualTo(range(3, 13));
        awaitNothingHeld();
    }

    @Test
    void rowsForWhichThereIsNoRoomToParkStayInTheirExchange() throws Exception {
        startSmall();
        int rows = 5000;
        // Each round parks 800 KB, and there is room for 6 MB.
        List<String> names = new ArrayList<>();
        while (gateway.node().metric(NodeMetric.OPEN_QUERIES) == 0) {
            assertThat(names).hasSizeLessThan(8);
            names.add("y" + names.size());
            String name = names.get(names.size() - 1);
            create("{'name': '" + name + "', 'senders': 1, 'partitioning': 'broadcast', 'partitions': 20}");
            put(name, 0, LongStream.range(0, rows));
        }

        assertThat(names).hasSize(8);
        for (String name : names) {
            for (int partition = 0; partition < 20; partition++) {
                assertThat(get(name + "/" + partition)).isEqualTo(range(0, rows));
            }
        }
        awaitNothingHeld();
    }

    @Test
    void cancellingFreesTheParkedRows() {
        startSmall();
        // Together these are more than can be parked.
        for (int round = 0; round < 10; round++) {
            create("{'name': 'x', 'senders': 1}");
            put("x", 0, LongStream.range(0, 100_000));
            assertAllParked();
            act("cancel", "x");
        }

        assertFails(CANCELLED, "was cancelled", () -> get("x/0"));
        awaitNothingHeld();
    }
}
