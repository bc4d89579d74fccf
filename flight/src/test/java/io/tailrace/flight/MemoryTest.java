package io.tailrace.flight;

import static org.apache.arrow.flight.FlightStatusCode.RESOURCE_EXHAUSTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.Context;
import io.tailrace.profile.NodeMetric;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.flight.FlightStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryTest extends GatewayFixture {
    private static final int MEMORY_BYTES = 32 << 20;
    private static final int MEBIBYTE_ROWS = (1 << 20) / Long.BYTES;

    private static Gateway.Builder small() {
        return Gateway.builder().memoryLimitBytes(MEMORY_BYTES);
    }

    private void putMebibytes(int sender, int count, AtomicLong writtenBytes) {
        try (Sender writer = new Sender("x", sender)) {
            writer.write(LongStream.range(0, MEBIBYTE_ROWS));
            for (int sent = 1; sent < count; sent++) {
                writer.stream.putNext();
                writtenBytes.addAndGet(1 << 20);
            }
            writer.finish();
        }
    }

    private long count(String ticket) throws Exception {
        long rows = 0;
        try (FlightStream stream = open(ticket)) {
            while (stream.next()) {
                rows += stream.getRoot().getRowCount();
            }
        }
        return rows;
    }

    @Test
    void aSenderIsNeverFurtherAheadOfItsReaderThanTheMemoryHolds() throws Exception {
        start(small());
        create("{'name': 'x', 'senders': 1}");
        AtomicLong writtenBytes = new AtomicLong();
        Future<?> sender = threads.submit(() -> putMebibytes(0, 100, writtenBytes));
        await(() -> gateway.node().metric(NodeMetric.BUFFERED_BYTES) > 0);

        long readBytes = 0;
        try (FlightStream stream = open("x/0")) {
            while (stream.next()) {
                readBytes += (long) stream.getRoot().getRowCount() * Long.BYTES;
                assertThat(writtenBytes.get() - readBytes).isLessThan(MEMORY_BYTES);
            }
        }
        sender.get();
        assertThat(readBytes).isEqualTo(100 << 20);
    }

    @Test
    void aSenderThatWaitsForRoomAndBreaksOffFailsTheExchange() {
        start(small());
        create("{'name': 'x', 'senders': 1}");
        try (Sender sender = new Sender("x", 0)) {
            sender.write(LongStream.range(0, 7 * MEBIBYTE_ROWS));
            await(() -> gateway.node().metric(NodeMetric.BUFFERED_BYTES) > 0);
            sender.stream.error(new IllegalStateException("gone"));
        }

        await(() -> gateway.metric(GatewayMetric.TOTAL_FAILED_EXCHANGES) == 1);
        await(() -> gateway.metric(GatewayMetric.INCOMING_BYTES) == 0);
        assertThatThrownBy(() -> get("x/0")).hasMessageContaining("broke off");
    }

    @Test
    void aSenderThatBreaksOffAfterItsEndButBeforeItsLastRowsWereTakenFailsTheExchange() {
        start(small());
        create("{'name': 'x', 'senders': 1}");
        try (Context.CancellableContext call = Context.current().withCancellation()) {
            call.run(() -> {
                try (Sender sender = new Sender("x", 0)) {
                    sender.write(LongStream.range(0, 7 * MEBIBYTE_ROWS));
                    sender.write(LongStream.of(1));
                    sender.stream.completed();
                }
            });
            await(() -> gateway.node().metric(NodeMetric.BUFFERED_BYTES) > 0);
            // The connection keeps its order, so the stream's end has arrived once a later call is answered.
            create("{'name': 'later', 'senders': 1}");
        }
        await(() -> gateway.metric(GatewayMetric.OPEN_STREAMS) == 0);

        assertThatThrownBy(() -> count("x/0")).hasMessageContaining("broke off");
    }

    @Test
    void sendersThatHoldTheMemoryKeepOutNeitherAnotherExchangeNorTheSenderThatTheirMergeNeeds() throws Exception {
        start(small());
        create("{'name': 'x', 'senders': 3, 'merge': ['k']}");
        create("{'name': 'y', 'senders': 1}");
        Future<Long> reader = threads.submit(() -> count("x/0"));
        List<Future<?>> blocked = IntStream.range(0, 2)
                .<Future<?>>mapToObj(i -> threads.submit(() -> put("x", i, LongStream.range(0, 6 * MEBIBYTE_ROWS))))
                .toList();
        await(() -> gateway.metric(GatewayMetric.INCOMING_BYTES) >= 12 << 20);

        put("y", 0, LongStream.of(1));
        assertThat(get("y/0")).containsExactly(1L);
        put("x", 2, LongStream.of(0));
        assertThat(reader.get()).isEqualTo(12 * MEBIBYTE_ROWS + 1);
        blocked.forEach(sender -> assertThat(sender).succeedsWithin(Duration.ofMinutes(1)));
    }

    @Test
    void whatDoesNotFitIsSpilledUntilItsReaderComes(@TempDir Path folder) throws Exception {
        start(small().spill(folder, Long.MAX_VALUE));
        create("{'name': 'x', 'senders': 1, 'partitions': 2, 'by': ['k']}");
        putMebibytes(0, 48, new AtomicLong());

        assertThat(gateway.node().metric(NodeMetric.SPILL_FILE_BYTES)).isGreaterThan(MEMORY_BYTES);
        assertThat(count("x/1") + count("x/0")).isEqualTo(48 * MEBIBYTE_ROWS);
        await(() -> gateway.node().metric(NodeMetric.SPILL_FILE_BYTES) == 0);
    }

    @Test
    void oneThreadMayWriteLargeBatchesToManySendersInTurn() throws Exception {
        start(small());
        create("{'name': 'x', 'senders': 6}");
        Future<Long> reader = threads.submit(() -> count("x/0"));
        List<Sender> senders =
                IntStream.range(0, 6).mapToObj(i -> new Sender("x", i)).toList();
        long rows = 0;
        for (int round = 0; round < 2; round++) {
            for (Sender sender : senders) {
                sender.write(LongStream.range(0, 5 * MEBIBYTE_ROWS));
                long written = rows += 5 * MEBIBYTE_ROWS;
                await(() -> gateway.metric(GatewayMetric.TOTAL_ROWS_PUT) == written);
            }
        }
        senders.forEach(Sender::finish);
        senders.forEach(Sender::close);

        assertThat(reader.get()).isEqualTo(rows);
    }

    @Test
    void aBatchOverTheLimitFailsItsOwnExchangeAlone() throws Exception {
        start(small());
        create("{'name': 'x', 'senders': 1}");
        create("{'name': 'y', 'senders': 1}");

        assertFails(RESOURCE_EXHAUSTED, "smaller batches", () -> put("x", 0, LongStream.range(0, 9 * MEBIBYTE_ROWS)));
        assertFails(RESOURCE_EXHAUSTED, "smaller batches", () -> get("x/0"));
        put("y", 0, LongStream.of(1));
        assertThat(get("y/0")).containsExactly(1L);
    }

    @Test
    void streamsBeyondWhatTheMemoryAllowsAreRefused() {
        start(small());
        create("{'name': 'x', 'senders': 1, 'partitions': 17}");
        List<Future<?>> readers = new ArrayList<>();
        for (int partition = 0; partition < 16; partition++) {
            String ticket = "x/" + partition;
            readers.add(
                    threads.submit(() -> assertThatThrownBy(() -> get(ticket)).hasMessageContaining("cancelled")));
        }
        await(() -> gateway.metric(GatewayMetric.OPEN_STREAMS) == 16);

        assertFails(RESOURCE_EXHAUSTED, "allows 16", () -> get("x/16"));
        act("cancel", "x");
        readers.forEach(reader -> assertThat(reader).succeedsWithin(Duration.ofMinutes(1)));
    }
}
