package io.tailrace.flight;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.Partitioner;
import io.tailrace.profile.NodeMetric;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.apache.arrow.flight.ActionType;
import org.apache.arrow.flight.Criteria;
import org.apache.arrow.flight.FlightDescriptor;
import org.apache.arrow.flight.FlightInfo;
import org.apache.arrow.flight.FlightStatusCode;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ExchangesTest extends GatewayFixture {
    @BeforeEach
    void startGateway() {
        start();
    }

    @Test
    void aKeyGoesToThePartitionThatTheLibraryGivesIt() throws Exception {
        create("{'name': 'a/b', 'senders': 2, 'partitions': 5, 'by': ['k']}");
        put("a/b", 1, LongStream.range(500, 1000));
        put("a/b", 0, LongStream.range(0, 500));

        int[] partitions;
        try (VectorSchemaRoot keys = VectorSchemaRoot.create(NUMBERS, allocator)) {
            range(0, 1000).forEach(key -> ((BigIntVector) keys.getVector(0)).setSafe(key.intValue(), key));
            keys.setRowCount(1000);
            partitions =
                    Partitioner.hash(List.of("k"), 5).partition(keys, new DictionaryProvider.MapDictionaryProvider());
        }
        for (int partition = 0; partition < 5; partition++) {
            int own = partition;
            assertThat(get("a/b/" + partition))
                    .containsExactlyInAnyOrderElementsOf(range(0, 1000).stream()
                            .filter(key -> partitions[key.intValue()] == own)
                            .toList());
        }
    }

    @Test
    void roundRobinGivesEachRowToOneReaderAndEachReaderItsShare() throws Exception {
        create("{'name': 'x', 'senders': 1, 'partitions': 3}");
        put("x", 0, LongStream.range(0, 300_000));

        List<Long> all = new ArrayList<>();
        for (int partition = 0; partition < 3; partition++) {
            List<Long> share = get("x/" + partition);
            assertThat(share).hasSizeBetween(60_000, 140_000).isSorted();
            all.addAll(share);
        }
        assertThat(all.stream().sorted().toList()).isEqualTo(range(0, 300_000));
    }

    @Test
    void aBroadcastGivesEveryRowToReadersThatCameFirst() throws Exception {
        create("{'name': 'x', 'senders': 2, 'partitions': 2, 'partitioning': 'broadcast'}");
        Future<List<Long>> first = threads.submit(() -> get("x/0"));
        Future<List<Long>> second = threads.submit(() -> get("x/1"));
        await(() -> gateway.metric(GatewayMetric.OPEN_STREAMS) == 2);
        put("x", 0, LongStream.range(0, 100));
        put("x", 1, LongStream.range(100, 200));

        assertThat(first.get()).containsExactlyInAnyOrderElementsOf(range(0, 200));
        assertThat(second.get()).containsExactlyInAnyOrderElementsOf(range(0, 200));
        assertThat(gateway.metric(GatewayMetric.TOTAL_ROWS_PUT)).isEqualTo(200);
        assertThat(gateway.metric(GatewayMetric.TOTAL_ROWS_GOT)).isEqualTo(400);
    }

    @Test
    void sortedSendersAreMergedWithAnOffsetAndALimit() throws Exception {
        create("{'name': 'x', 'senders': 2, 'merge': ['k:desc'], 'offset': 1, 'limit': 4}");
        put("x", 0, LongStream.of(9, 7, 2, 1));
        put("x", 1, LongStream.of(8, 7, 6, 0));

        assertThat(get("x/0")).containsExactly(8L, 7L, 7L, 6L);
    }

    @Test
    void eachPartitionOfAHashedMergeIsSorted() throws Exception {
        create("{'name': 'x', 'senders': 2, 'partitions': 2, 'by': ['k'], 'merge': ['k']}");
        put("x", 0, LongStream.range(0, 5000).map(half -> half * 2));
        put("x", 1, LongStream.range(0, 5000).map(half -> half * 2 + 1));

        List<Long> first = get("x/0");
        assertThat(first).isSorted().isNotEmpty();
        assertThat(get("x/1")).isSorted().hasSize(10_000 - first.size());
    }

    @Test
    void aReaderThatHasHadEnoughLeavesTheOthersTheirRows() throws Exception {
        create("{'name': 'x', 'senders': 1, 'partitions': 2, 'partitioning': 'broadcast'}");
        try (Sender sender = new Sender("x", 0)) {
            sender.write(LongStream.range(0, 10));
            FlightStream leaving = open("x/0");
            assertThat(leaving.next()).isTrue();
            leaving.cancel("enough", null);
            assertFails(FlightStatusCode.CANCELLED, "enough", () -> drain(leaving));
            sender.write(LongStream.range(10, 20));
            sender.finish();
        }

        assertThat(get("x/1")).isEqualTo(range(0, 20));
        await(() -> gateway.metric(GatewayMetric.OPEN_EXCHANGES) == 0);
        assertThat(gateway.metric(GatewayMetric.TOTAL_FAILED_EXCHANGES)).isZero();
    }

    private static void drain(FlightStream stream) throws Exception {
        try (stream) {
            while (stream.next()) {
                assertThat(stream.getRoot().getRowCount()).isPositive();
            }
        }
    }

    @Test
    void anExchangeThatHasEndedFreesItsNameAndItsMemory() throws Exception {
        for (int round = 0; round < 20; round++) {
            create("{'name': 'x', 'senders': 1}");
            put("x", 0, LongStream.range(0, round));
            assertThat(get("x/0")).isEqualTo(range(0, round));
        }

        await(() -> gateway.node().metric(NodeMetric.OPEN_QUERIES) == 0);
        await(() -> gateway.node().metric(NodeMetric.MEMORY_BYTES) == 0);
        assertThat(gateway.node().metric(NodeMetric.TOTAL_FAILED_QUERIES)).isZero();
    }

    @Test
    void exchangesAreListedWithATicketForEachPartitionAndTheSchemaOnceItIsKnown() {
        create("{'name': 'x', 'senders': 2, 'partitions': 2}");
        create("{'name': 'y', 'senders': 1}");
        put("x", 0, LongStream.of(1));

        assertThat(client.listFlights(Criteria.ALL))
                .extracting(info -> info.getDescriptor().getPath())
                .containsExactly(List.of("x"), List.of("y"));
        FlightInfo info = client.getInfo(FlightDescriptor.path("x"));
        assertThat(info.getEndpoints())
                .extracting(endpoint -> new String(endpoint.getTicket().getBytes(), UTF_8))
                .containsExactly("x/0", "x/1");
        assertThat(info.getSchemaOptional()).contains(NUMBERS);
        assertThat(new String(info.getAppMetadata(), UTF_8)).contains("\"senders\":2", "\"sendersDone\":1");
        assertThat(client.getSchema(FlightDescriptor.path("y")).getSchema().getFields())
                .isEmpty();
        assertThat(client.listActions()).extracting(ActionType::getType).containsExactly("create", "cancel");
    }
}
