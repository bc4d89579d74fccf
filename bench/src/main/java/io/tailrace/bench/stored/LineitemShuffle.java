package io.tailrace.bench.stored;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.data.Batch;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.pipeline.Pipeline;
import io.tailrace.pipeline.Plan;
import io.tailrace.pipeline.SinkOperator;
import io.tailrace.spec.Address;
import io.tailrace.spec.Partitioning;
import io.tailrace.stored.ExchangeStore;
import io.tailrace.stored.StoredExchange;
import io.tailrace.stored.TaskOutput;
import io.tailrace.stored.TaskWriter;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** Tailrace's way of answering {@link #SPARK_SQL}, in one process with a thread for each core. */
public final class LineitemShuffle implements AutoCloseable {
    private static final String KEY = "l_orderkey";
    private static final int PARTITIONS = 200;

    /** The work, as the peers are given it. */
    public static final String SPARK_SQL = "SELECT " + SparkChecksum.SQL + " FROM (SELECT /*+ REPARTITION(" + PARTITIONS
            + ", " + KEY + ") */ * FROM lineitem)";

    private static final int THREADS = Runtime.getRuntime().availableProcessors();
    private static final int TASKS = 4 * THREADS;

    /** What a stored exchange's writer takes by default. The pipelined defaults would give 200 lanes tiny blocks. */
    private static final long BUFFER_BYTES_PER_THREAD = 64 << 20;

    /** How rows get from the scan to the checksum. */
    public enum ShuffleMode {
        STORED,
        PIPELINED,
        /** With no shuffle, which gives the answer that is expected. */
        DIRECT
    }

    private interface NumberedTask {
        void run(int number) throws Exception;
    }

    private final BufferAllocator allocator = new RootAllocator();
    private final ParquetScan scan;
    private final Schema schema;

    /** Takes the folder of the tables. */
    public LineitemShuffle(Path data) throws IOException, SQLException {
        scan = new ParquetScan(data.resolve("lineitem.parquet"));
        schema = scan.schema(allocator);
    }

    /** Takes the folder of the tables. Each line of its input is a {@link ShuffleMode}, and is answered as the peers answer SQL. */
    public static void main(String[] arguments) throws Exception {
        try (LineitemShuffle shuffle = new LineitemShuffle(Path.of(arguments[0]))) {
            BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            for (String mode = requests.readLine(); mode != null; mode = requests.readLine()) {
                System.out.println(shuffle.run(ShuffleMode.valueOf(mode)) + "\n");
            }
        }
    }

    /** Returns the result's only row. */
    public String run(ShuffleMode mode) throws Exception {
        SparkChecksum checksum = new SparkChecksum();
        switch (mode) {
            case STORED -> stored(checksum);
            case PIPELINED -> pipelined(checksum);
            case DIRECT -> forEach(THREADS, share -> direct(share, checksum));
        }
        return checksum.row();
    }

    private void direct(int share, SparkChecksum checksum) throws IOException, SQLException {
        try (ParquetScan.RowGroups rows = scan.share(share, THREADS, allocator)) {
            for (Batch next = rows.poll(); next != null; next = rows.poll()) {
                try (Batch batch = next) {
                    checksum.add(batch.root());
                }
            }
        }
    }

    /** In {@code java.io.tmpdir}, where Spark keeps its shuffles too. */
    private void stored(SparkChecksum checksum) throws Exception {
        StoredExchange exchange = StoredExchange.builder("lineitem", schema)
                .partitioning(Partitioning.hash(KEY), PARTITIONS)
                .build();
        Path folder = Files.createTempDirectory("tailrace-bench-");
        try (ExchangeStore store = ExchangeStore.open(folder.toString())) {
            forEach(TASKS, task -> {
                try (ParquetScan.RowGroups rows = scan.share(task, TASKS, allocator);
                        TaskWriter writer = store.openWriter(exchange, task, allocator)) {
                    for (Batch batch = rows.poll(); batch != null; batch = rows.poll()) {
                        writer.write(batch);
                    }
                    writer.commit();
                }
            });
            List<TaskOutput> outputs = store.outputs(exchange, TASKS);
            forEach(PARTITIONS, partition -> {
                try (ArrowReader rows = store.openReader(exchange, outputs, partition, partition + 1, allocator)
                        .asReader()) {
                    while (rows.loadNextBatch()) {
                        checksum.add(rows.getVectorSchemaRoot());
                    }
                }
            });
            store.delete(exchange.name());
        }
        Files.delete(folder);
    }

    /** On one node, so that no row crosses a socket. */
    private void pipelined(SparkChecksum checksum) throws Exception {
        try (Node node = Node.builder()
                        .allocator(allocator)
                        .memoryLimitBytes(BUFFER_BYTES_PER_THREAD * THREADS * 8)
                        .start();
                DriverExecutor executor = new DriverExecutor(THREADS)) {
            List<Address> members = List.of(node.address());
            Plan plan = Plan.builder()
                    .exchange(
                            "lineitem",
                            schema,
                            exchange -> exchange.partitioning(Partitioning.hash(KEY))
                                    .flushDelay(Duration.ofSeconds(1))
                                    .sinkBufferBytes(THREADS * BUFFER_BYTES_PER_THREAD)
                                    .receiverBufferBytes(THREADS * BUFFER_BYTES_PER_THREAD))
                    .fragment(
                            "scan",
                            members,
                            Pipeline.from(schema, context -> scan.share(context.driver(), THREADS, context.allocator()))
                                    .drivers(THREADS)
                                    .toExchange("lineitem"))
                    .fragment(
                            "checksum",
                            members,
                            Pipeline.fromExchange("lineitem", schema)
                                    .drivers(PARTITIONS)
                                    .to(context -> SinkOperator.of(batch -> checksum.add(batch.root()))))
                    .build();
            try (Query query = node.openQuery(UUID.randomUUID().toString(), members)) {
                plan.run(query, executor);
                query.finish();
            }
        }
    }

    private static void forEach(int count, NumberedTask task) throws Exception {
        AtomicInteger next = new AtomicInteger();
        TaskGroup threads = new TaskGroup();
        for (int thread = 0; thread < THREADS; thread++) {
            threads.start(() -> {
                for (int number = next.getAndIncrement(); number < count; number = next.getAndIncrement()) {
                    task.run(number);
                }
            });
        }
        threads.await();
    }

    @Override
    public void close() throws SQLException {
        scan.close();
        allocator.close();
    }
}
