package io.tailrace;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.Profile;
import io.tailrace.spec.Address;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.RandomSchemas.Use;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.junit.jupiter.api.Test;

/** Random exchanges over real sockets, against a model that places one row at a time. */
class ExchangeModelTest {
    private static final int NODES = 3;
    private static final int MAX_SINKS = 12;

    @Test
    void everyRowReachesItsPartitionOnceWhateverTheSchemaPartitioningBudgetAndShape() throws Exception {
        try (Cluster cluster = new Cluster(NODES - 1)) {
            cluster.add(node -> node.passThrough(false));
            Seeds.forEach(300, random -> check(cluster, random));
        }
    }

    private static void check(Cluster cluster, Random random) throws Exception {
        Exchange listed = randomExchange(cluster, random);
        boolean open = random.nextInt(3) == 0;
        List<Address> senders = listed.senders()
                .subList(open ? random.nextInt(2) : 0, listed.senders().size());
        Exchange exchange = open ? listed.toBuilder().openSenders().build() : listed;
        Exchange sent = WireForm.readExchange(
                WireForm.toBytes(exchange),
                exchange.partitioning() instanceof Partitioning.Custom custom
                        ? Map.of(custom.name(), custom.function())
                        : Map.of());
        assertThat(sent).isEqualTo(exchange).hasSameHashCodeAs(exchange);
        QueryOptions.Builder options = QueryOptions.builder();
        if (random.nextBoolean()) {
            options.coordinator(cluster.node(random.nextInt(NODES)).address());
        }
        List<Query> query = cluster.query(options.build());
        List<List<List<Object>>> expected = lists(exchange.partitions());
        List<Future<?>> writers = new ArrayList<>();
        for (int sender = 0; sender < senders.size(); sender++) {
            Query member = query.get(cluster.addresses().indexOf(senders.get(sender)));
            for (Sink sink : member.openSinks(exchange, sender, exchange.keepsOrder() ? 1 : 1 + random.nextInt(3))) {
                List<Batch> batches = new ArrayList<>();
                for (int count = random.nextInt(5); count > 0; count--) {
                    int rows = random.nextInt(random.nextInt(4) == 0 ? 4 : 150);
                    RandomBatches maker = new RandomBatches(random, cluster.allocator);
                    batches.add((random.nextBoolean() ? maker.tidy() : maker).batch(exchange, rows));
                    boolean first = batches.stream().mapToInt(Batch::rowCount).sum() == rows;
                    place(exchange, batches.get(batches.size() - 1), first, expected);
                }
                Random own = new Random(random.nextLong());
                writers.add(cluster.async(() -> write(sink, batches, own)));
            }
        }
        if (open) {
            query.get(random.nextInt(NODES)).noMoreSenders(exchange, senders.size());
        }
        List<Future<List<List<Object>>>> readers = new ArrayList<>();
        for (int index = 0; index < exchange.receivers().size(); index++) {
            Query member =
                    query.get(cluster.addresses().indexOf(exchange.receivers().get(index)));
            Receiver receiver = member.openReceiver(sent, index);
            for (int driver = 0; driver < exchange.driversPerReceiver(); driver++) {
                Source source = receiver.source(driver);
                readers.add(cluster.async(random.nextBoolean() ? () -> Cluster.rowsOf(source) : () -> read(source)));
            }
        }
        List<List<List<Object>>> actual = lists(exchange.partitions());
        for (int reader = 0; reader < readers.size(); reader++) {
            actual.get(exchange.isDriverLevel() ? reader : reader / exchange.driversPerReceiver())
                    .addAll(readers.get(reader).get());
        }
        for (Future<?> writer : writers) {
            writer.get();
        }
        Cluster.finish(query);
        compare(exchange, actual, expected);
        Counters total = Profile.merge(query.stream().map(Query::profile).toList())
                .exchange("x")
                .total();
        assertThat(total.get(Counter.ROWS_SENT))
                .isEqualTo(total.get(Counter.ROWS_RECEIVED))
                .isEqualTo(expected.stream().mapToLong(List::size).sum());
        assertThat(total.get(Counter.PEAK_BUFFERED_BYTES)).isLessThanOrEqualTo(exchange.receiverBufferBytes());
    }

    private static Exchange randomExchange(Cluster cluster, Random random) {
        RandomSchemas schemas = new RandomSchemas(random);
        int kind = random.nextInt(10);
        int receivers = kind == 0 ? 1 : 1 + random.nextInt(4);
        int drivers = 1 + random.nextInt(3);
        boolean driverLevel = kind != 0 && kind != 5 && random.nextBoolean();
        int partitions = receivers * (driverLevel ? drivers : 1);
        Partitioning partitioning = switch (kind) {
            case 0 -> Partitioning.gather();
            case 1 -> Partitioning.broadcast();
            case 2 -> Partitioning.roundRobin();
            case 3 -> Partitioning.hash("k");
            case 4 ->
                Partitioning.bucket(
                        List.of("k"),
                        random.ints(1 + random.nextInt(20), 0, partitions)
                                .boxed()
                                .toList());
            case 5 -> Partitioning.followCredit();
            case 6 -> Partitioning.replicateNullsAndAny(Partitioning.hash("k"));
            case 7 -> Partitioning.spreadHotKeys(List.of("k"), nullAsHotKey(cluster));
            case 8 -> Partitioning.replicateHotKeys(List.of("k"), nullAsHotKey(cluster));
            default ->
                Partitioning.custom(
                        "by-position",
                        (rows, dictionaries, count, out) ->
                                IntStream.range(0, rows.getRowCount()).forEach(row -> out[row] = row % partitions));
        };
        Exchange.Builder builder = Exchange.builder("x", schemas.schema(3, schemas.field("k", Use.HASH_KEY)))
                .partitioning(partitioning)
                .senders(cluster.addresses(
                        random.ints(1 + random.nextInt(4), 0, NODES).toArray()))
                .receivers(cluster.addresses(random.ints(receivers, 0, NODES).toArray()))
                .driversPerReceiver(drivers)
                .driverLevel(driverLevel)
                .batchRows(1 + random.nextInt(random.nextBoolean() ? 100 : 4096))
                .receiverBufferBytes(8L << 10 << random.nextInt(10))
                .sinkBufferBytes(128L << 10 << random.nextInt(6))
                .columnEncoding(Seeds.oneOf(random, ColumnEncoding.values()))
                .compression(Seeds.oneOf(random, Compression.values()));
        return (random.nextInt(3) == 0 ? builder.keepOrder() : builder).build();
    }

    /** A null is the one key that columns of every type share. */
    private static HotKeys nullAsHotKey(Cluster cluster) {
        try (Batch key = Columns.batch(Columns.strings(cluster.allocator, "k", 1, row -> null))) {
            return HotKeySampler.hotKeysOf(key.root(), key.dictionaries(), new double[1]);
        }
    }

    /** Where any partition will do, the model puts a row in partition 0. */
    private static void place(
            Exchange exchange, Batch batch, boolean firstOfSink, List<List<List<Object>>> partitions) {
        List<List<Object>> rows = Rows.of(batch);
        Partitioning partitioning = exchange.partitioning();
        if (partitioning instanceof Partitioning.Broadcast) {
            partitions.forEach(partition -> partition.addAll(rows));
            return;
        }
        int[] places = new int[rows.size()];
        if (!partitioning.columns().isEmpty() && !(partitioning instanceof Partitioning.Bucket)) {
            places = hash(batch, partitions.size());
        } else if (partitioning instanceof Partitioning.Bucket bucket) {
            places = IntStream.of(hash(batch, bucket.partitionOfBucket().size()))
                    .map(bucket.partitionOfBucket()::get)
                    .toArray();
        } else if (partitioning instanceof Partitioning.Custom) {
            places = IntStream.range(0, rows.size())
                    .map(row -> row % partitions.size())
                    .toArray();
        }
        for (int row = 0; row < rows.size(); row++) {
            List<Object> values = rows.get(row);
            boolean nullKey = hasNullKey(exchange, values);
            if ((partitioning instanceof Partitioning.ReplicateNullsAndAny && (nullKey || (firstOfSink && row == 0)))
                    || (partitioning instanceof Partitioning.ReplicateHotKeys && nullKey)) {
                partitions.forEach(partition -> partition.add(values));
            } else {
                partitions.get(places[row]).add(values);
            }
        }
    }

    private static boolean hasNullKey(Exchange exchange, List<Object> row) {
        return row.get(exchange.schema().getFields().indexOf(exchange.schema().findField("k"))) == null;
    }

    private static int[] hash(Batch batch, int partitions) {
        return Partitioner.hash(List.of("k"), partitions).partition(batch.root(), batch.dictionaries());
    }

    private static void compare(Exchange exchange, List<List<List<Object>>> actual, List<List<List<Object>>> expected) {
        if (exchange.partitioning() instanceof Partitioning.SpreadHotKeys) {
            List<Long> hotRows = actual.stream()
                    .map(rows -> rows.stream()
                            .filter(row -> hasNullKey(exchange, row))
                            .count())
                    .toList();
            assertThat(Collections.max(hotRows) - Collections.min(hotRows)).isLessThanOrEqualTo(MAX_SINKS);
            assertThat(Rows.counted(actual.stream().flatMap(List::stream).toList()))
                    .isEqualTo(
                            Rows.counted(expected.stream().flatMap(List::stream).toList()));
            for (int partition = 0; partition < actual.size(); partition++) {
                assertThat(Rows.counted(actual.get(partition).stream()
                                .filter(row -> !hasNullKey(exchange, row))
                                .toList()))
                        .isEqualTo(Rows.counted(expected.get(partition).stream()
                                .filter(row -> !hasNullKey(exchange, row))
                                .toList()));
            }
            return;
        }
        if (exchange.partitioning() instanceof Partitioning.RoundRobin
                || exchange.partitioning() instanceof Partitioning.FollowCredit) {
            assertThat(Rows.counted(actual.stream().flatMap(List::stream).toList()))
                    .isEqualTo(Rows.counted(expected.get(0)));
            return;
        }
        boolean ordered = exchange.keepsOrder()
                && exchange.senders().size() == 1
                && (exchange.isDriverLevel() || exchange.driversPerReceiver() == 1);
        for (int partition = 0; partition < actual.size(); partition++) {
            assertThat(ordered ? actual.get(partition) : (Object) Rows.counted(actual.get(partition)))
                    .as("partition %d of %s with %s", partition, exchange, exchange.schema())
                    .isEqualTo(ordered ? expected.get(partition) : Rows.counted(expected.get(partition)));
        }
    }

    private static Void write(Sink sink, List<Batch> batches, Random random) throws Exception {
        try (sink) {
            for (Batch batch : batches) {
                switch (random.nextInt(3)) {
                    case 0 -> sink.write(batch);
                    case 1 -> {
                        sink.write(batch.root(), batch.dictionaries());
                        batch.close();
                    }
                    default -> {
                        while (!sink.offer(batch)) {
                            sink.ready().get();
                        }
                    }
                }
                if (random.nextInt(4) == 0) {
                    sink.flush();
                }
            }
            sink.finish();
        }
        return null;
    }

    private static List<List<Object>> read(Source source) throws Exception {
        List<List<Object>> rows = new ArrayList<>();
        try (ArrowReader reader = source.asReader()) {
            while (reader.loadNextBatch()) {
                rows.addAll(Rows.of(reader.getVectorSchemaRoot(), reader));
            }
        }
        return rows;
    }

    private static List<List<List<Object>>> lists(int count) {
        return Stream.<List<List<Object>>>generate(ArrayList::new).limit(count).toList();
    }
}
