package io.tailrace;

import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static io.tailrace.testing.Cluster.rowsOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.Columns;
import io.tailrace.testing.FaultyProxy;
import io.tailrace.testing.Rows;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ways in which other exchanges have lost rows, or passed a short result off as a whole one. */
class WholeResultTest extends ClusterFixture {
    @ParameterizedTest
    @ValueSource(ints = {0, 10_000})
    void aStreamThatEndsBeforeItsReceiverOpensArrivesWhole(int rows) throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0, 1), 1).build();
        List<Query> query = cluster.query();
        List<CompletableFuture<Void>> ends = new ArrayList<>();
        for (int sender = 0; sender < 2; sender++) {
            Sink sink = query.get(sender).openSink(exchange, sender);
            sink.write(cluster.range((long) sender * rows, rows));
            ends.add(sink.finishAsync());
        }
        assertThat(ends.get(0)).failsWithin(Duration.ofSeconds(1)).withThrowableOfType(TimeoutException.class);

        assertThat(keysOf(query.get(1).openReceiver(exchange, 0).source(0)).stream()
                        .sorted()
                        .toList())
                .isEqualTo(upTo(2L * rows));
        Cluster.finish(query);
    }

    @Test
    void aSenderThatStartsBeforeItsPeerListensLosesNothing() throws Exception {
        start(1);
        Address late = FaultyProxy.freeAddress();
        List<Address> members = List.of(cluster.node(0).address(), late);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 0)
                .receivers(List.of(late))
                .build();
        Query early = cluster.node(0).openQuery("q", members);
        Sink sink = early.openSink(exchange, 0);
        sink.write(cluster.range(0, 100));
        CompletableFuture<Void> end = sink.finishAsync();

        Query second = cluster.add(node -> node.listen(late)).openQuery("q", members);

        assertThat(keysOf(second.openReceiver(exchange, 0).source(0))).isEqualTo(upTo(100));
        end.get();
        Cluster.finish(List.of(early, second));
    }

    @Test
    void whenAProducerThrowsHalfWayEveryReaderThrowsItsCause() throws Exception {
        start(3);
        Exchange exchange = cluster.keys(Partitioning.hash("k"), on(0), 0, 1, 2)
                .driversPerReceiver(2)
                .build();
        List<Query> query = cluster.query();
        List<Source> sources = new ArrayList<>();
        for (int rank = 0; rank < 3; rank++) {
            Receiver receiver = query.get(rank).openReceiver(exchange, rank);
            sources.addAll(List.of(receiver.source(0), receiver.source(1)));
        }
        List<Future<List<Long>>> readers = sources.stream()
                .map(source -> cluster.async(() -> keysOf(source)))
                .toList();
        Sink sink = query.get(0).openSink(exchange, 0);
        sink.write(cluster.range(0, 50_000));
        IOException cause = new IOException("The disk is on fire.");

        query.get(0).fail(cause);

        for (Future<?> reader : readers) {
            assertThat(failureOf(reader))
                    .hasMessageContaining("The disk is on fire.")
                    .hasMessageContaining(cluster.node(0).address().toString());
        }
        assertThat(failureOf(readers.get(0))).hasCause(cause);
        assertThat(sources).noneMatch(Source::isFinished);
        assertThatThrownBy(sink::finish).hasCause(cause);
    }

    @Test
    void aSinkThatIsClosedWithoutFinishingFailsItsReader() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1).build();
        List<Query> query = cluster.query();
        try (ArrowReader reader =
                query.get(1).openReceiver(exchange, 0).source(0).asReader()) {
            try (Sink sink = query.get(0).openSink(exchange, 0)) {
                sink.write(cluster.range(0, 10));
                sink.flush();
                assertThat(reader.loadNextBatch()).isTrue();
            }

            assertThatThrownBy(reader::loadNextBatch)
                    .isInstanceOf(IOException.class)
                    .hasCauseInstanceOf(ExchangeException.class)
                    .hasMessageContaining("closed before it had finished");
        }
    }

    @Test
    void aBatchOfAnotherSchemaFailsTheQueryAndNamesTheColumn() throws Exception {
        start(1);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 0).build();
        Query query = cluster.query().get(0);
        Source source = query.openReceiver(exchange, 0).source(0);
        Sink sink = query.openSink(exchange, 0);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> sink.write(Columns.batch(Columns.strings(cluster.allocator, "k", "text"))))
                .withMessageContaining("'k'");

        assertThatThrownBy(source::take).isInstanceOf(ExchangeException.class).hasMessageContaining("'k'");
    }

    @Test
    void anExchangeWithNoSendersIsRefusedWhenItIsBuilt() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Exchange.builder("x", Cluster.KEYS)
                        .partitioning(Partitioning.gather())
                        .receivers(List.of(Address.loopback(1)))
                        .build())
                .withMessageContaining("no senders");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void oneRowFollowedAtOnceByTheEndArrives(boolean driverLevel) throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.hash("k"), on(0), 1)
                .driverLevel(driverLevel)
                .build();
        List<Query> query = cluster.query();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);

        cluster.send(query.get(0).openSink(exchange, 0), 7, 1).get();

        assertThat(keysOf(source)).containsExactly(7L);
        Cluster.finish(query);
    }

    @Test
    void nodesThatDescribeAnExchangeDifferentlyAreToldTheDifference() {
        start(2);
        Exchange ours = cluster.keys(Partitioning.hash("k"), on(0), 1)
                .driversPerReceiver(2)
                .build();
        Schema text = new Schema(List.of(Field.nullable("k", ArrowType.Utf8.INSTANCE)));
        Map<String, Exchange> theirs = Map.of(
                "a shared lane", ours.toBuilder().driverLevel(false).build(),
                "3 drivers per receiver", ours.toBuilder().driversPerReceiver(3).build(),
                "partitioning round-robin",
                        ours.toBuilder().partitioning(Partitioning.roundRobin()).build(),
                "k: Utf8",
                        Exchange.builder("x", text)
                                .partitioning(ours.partitioning())
                                .senders(ours.senders())
                                .receivers(ours.receivers())
                                .driversPerReceiver(2)
                                .build());

        theirs.forEach((difference, exchange) -> {
            List<Query> query = cluster.query();
            query.get(1).openReceiver(exchange, 0);
            query.get(0).openSink(ours, 0);
            for (Query member : query) {
                assertThat(failureOf(member.outcome()))
                        .returns(Kind.MISMATCH, ExchangeException::kind)
                        .hasMessageContaining(difference);
            }
        });
    }

    @Test
    void aSenderEndsOnlyAfterTheLastOfItsDrivers() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1).build();
        List<Query> query = cluster.query();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        List<Sink> sinks = query.get(0).openSinks(exchange, 0, 4);
        List<CompletableFuture<Void>> ends = new ArrayList<>();
        for (Sink prompt : sinks.subList(0, 3)) {
            prompt.write(cluster.range(0, 10));
            ends.add(prompt.finishAsync());
            source.take().close();
        }
        assertThat(source.isFinished()).isFalse();
        assertThat(ends).noneMatch(CompletableFuture::isDone);

        cluster.send(sinks.get(3), 0, 5).get();

        assertThat(keysOf(source)).isEqualTo(upTo(5));
        Cluster.finish(query);
    }

    @Test
    void nullsThatAppearOnlyInTheSecondBatchOfTheSecondSenderAreKept() throws Exception {
        start(2);
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0, 1), 1).build();
        List<Query> query = cluster.query();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        cluster.send(query.get(0).openSink(exchange, 0), 0, 2).get();
        Sink second = query.get(1).openSink(exchange, 1);
        second.write(cluster.range(2, 2));
        Batch withNull = cluster.range(4, 2);
        ((BigIntVector) withNull.root().getVector(0)).setNull(0);
        second.write(withNull);
        second.finish();

        assertThat(keysOf(source)).containsExactly(0L, 1L, 2L, 3L, null, 5L);
        Cluster.finish(query);
    }

    @ParameterizedTest
    @EnumSource(Compression.class)
    void tinyBroadcastBatchesReachLocalAndRemoteReceiversAlike(Compression compression) throws Exception {
        start(3);
        Exchange exchange = cluster.keys(Partitioning.broadcast(), on(0), 0, 1, 2)
                .compression(compression)
                .build();
        List<Query> query = cluster.query();
        List<Future<List<Long>>> readers = readAll(query, exchange, 0, 1, 2);
        Sink sink = query.get(0).openSink(exchange, 0);

        for (int key = 0; key < 9000; key += 3) {
            sink.write(cluster.range(key, 3));
        }
        sink.finish();

        for (Future<List<Long>> reader : readers) {
            assertThat(reader.get()).isEqualTo(upTo(9000));
        }
        Cluster.finish(query);
    }

    @Test
    void whenOneReceiverOfThreeClosesTheOthersGetEverything() throws Exception {
        start(3);
        Exchange exchange = cluster.keys(Partitioning.broadcast(), on(0), 0, 1, 2)
                .receiverBufferBytes(64 << 10)
                .sinkBufferBytes(64 << 10)
                .build();
        List<Query> query = cluster.query();
        List<Future<List<Long>>> readers = readAll(query, exchange, 0, 2);
        Future<Void> sent = cluster.send(query.get(0).openSink(exchange, 0), 0, 100_000);

        try (Receiver quitter = query.get(1).openReceiver(exchange, 1)) {
            quitter.source(0).take().close();
        }

        for (Future<List<Long>> reader : readers) {
            assertThat(reader.get()).isEqualTo(upTo(100_000));
        }
        sent.get();
        Cluster.finish(query);
    }

    @Test
    void sendersMayUseOneDictionaryIdForDifferentAndChangingContents() throws Exception {
        start(2);
        DictionaryEncoding encoding = new DictionaryEncoding(5, false, new ArrowType.Int(32, true));
        Schema schema =
                new Schema(List.of(new Field("k", new FieldType(true, ArrowType.Utf8.INSTANCE, encoding), null)));
        Exchange exchange = Exchange.builder("x", schema)
                .partitioning(Partitioning.gather())
                .senders(cluster.addresses())
                .receivers(cluster.addresses(1))
                .build();
        List<Query> query = cluster.query();
        Source source = query.get(1).openReceiver(exchange, 0).source(0);
        List<List<Object>> expected = new ArrayList<>();

        for (int sender = 0; sender < 2; sender++) {
            Sink sink = query.get(sender).openSink(exchange, sender);
            for (int version = 0; version < 3; version++) {
                IntVector indexes =
                        (IntVector) exchange.schema().getFields().get(0).createVector(cluster.allocator);
                indexes.setSafe(0, 0);
                indexes.setValueCount(1);
                Dictionary values =
                        new Dictionary(Columns.strings(cluster.allocator, "k", sender + "." + version), encoding);
                Batch batch =
                        Batch.of(VectorSchemaRoot.of(indexes), new DictionaryProvider.MapDictionaryProvider(values));
                expected.addAll(Rows.of(batch));
                sink.write(batch);
            }
            sink.finish();
        }

        assertThat(rowsOf(source)).isEqualTo(expected).doesNotHaveDuplicates();
        Cluster.finish(query);
    }

    @Test
    void keysThatAreMultiplesOfSixteenSpreadEvenlyOverFourReceiversOfFourDrivers() throws Exception {
        start(4);
        Exchange exchange = cluster.keys(Partitioning.hash("k"), on(0), 0, 1, 2, 3)
                .driversPerReceiver(4)
                .build();
        List<Query> query = cluster.query();
        List<Future<List<Long>>> lanes = readAll(query, exchange, 0, 1, 2, 3);
        Sink sink = query.get(0).openSink(exchange, 0);

        sink.write(Columns.batch(Columns.longs(cluster.allocator, "k", 64_000, row -> 16L * row)));
        sink.finish();

        assertThat(lanes).hasSize(16);
        for (Future<List<Long>> lane : lanes) {
            assertThat(lane.get().size()).isBetween(3600, 4400);
        }
        Cluster.finish(query);
    }

    /** Reads every driver of these receivers, each of which is on the member of the same rank. */
    private List<Future<List<Long>>> readAll(List<Query> query, Exchange exchange, int... ranks) {
        List<Future<List<Long>>> readers = new ArrayList<>();
        for (int rank : ranks) {
            Receiver receiver = query.get(rank).openReceiver(exchange, rank);
            IntStream.range(0, exchange.driversPerReceiver())
                    .forEach(driver -> readers.add(cluster.async(() -> keysOf(receiver.source(driver)))));
        }
        return readers;
    }
}
