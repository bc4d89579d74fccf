package io.tailrace.testing;

import static io.tailrace.testing.Cluster.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Nodes on real loopback sockets. Closing it checks that no buffer, spill file or thread is left. */
public final class Cluster implements AutoCloseable {
    /** One nullable 64-bit column, named k. */
    public static final Schema KEYS = new Schema(List.of(Field.nullable("k", new ArrowType.Int(64, true))));

    public final BufferAllocator allocator = new RootAllocator();

    private final List<Node> nodes = new ArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final AtomicInteger queries = new AtomicInteger();
    private final long threadsBefore = tailraceThreads();

    public Cluster(int size) {
        this(size, node -> {});
    }

    public Cluster(int size, Consumer<Node.Builder> settings) {
        while (nodes.size() < size) {
            add(settings);
        }
    }

    public Node add(Consumer<Node.Builder> settings) {
        Node.Builder builder = Node.builder().allocator(allocator);
        settings.accept(builder);
        Node node = builder.start();
        nodes.add(node);
        return node;
    }

    public Node node(int rank) {
        return nodes.get(rank);
    }

    /** The addresses of these ranks or, given none, of all. */
    public List<Address> addresses(int... ranks) {
        return ranks.length == 0
                ? nodes.stream().map(Node::address).toList()
                : Arrays.stream(ranks).mapToObj(rank -> node(rank).address()).toList();
    }

    /** A new query on every node, by rank. The nodes close it if the test does not. */
    public List<Query> query() {
        return query(QueryOptions.defaults());
    }

    public List<Query> query(QueryOptions options) {
        String id = "q" + queries.incrementAndGet();
        return nodes.stream()
                .map(node -> node.openQuery(id, addresses(), options))
                .toList();
    }

    /** An exchange of {@link #KEYS} named x, between nodes given by rank. Its sizes do not depend on the link. */
    public Exchange.Builder keys(Partitioning partitioning, int[] senders, int... receivers) {
        return Exchange.builder("x", KEYS)
                .partitioning(partitioning)
                .senders(addresses(senders))
                .receivers(addresses(receivers))
                .compression(Compression.NONE);
    }

    public static int[] on(int... ranks) {
        return ranks;
    }

    /** A batch of {@link #KEYS} that counts up from {@code first}. */
    public Batch range(long first, int rows) {
        return Columns.batch(Columns.longs(allocator, "k", rows, row -> first + row));
    }

    /** Writes the keys from {@code first} on, while they are wanted, and finishes the sink. */
    public Future<Void> send(Sink sink, long first, long rows) {
        return async(() -> {
            try (sink) {
                for (long sent = 0; sent < rows && sink.wantsInput(); sent += 4096) {
                    sink.write(range(first + sent, (int) Math.min(4096, rows - sent)));
                }
                sink.finish();
            }
            return null;
        });
    }

    /** Every value of the first column, which holds 64-bit integers, in the order of arrival. */
    public static List<Long> keysOf(Source source) throws InterruptedException {
        List<Long> keys = new ArrayList<>();
        for (Batch next = source.take(); next != null; next = source.take()) {
            try (Batch batch = next) {
                BigIntVector vector = (BigIntVector) batch.root().getVector(0);
                for (int row = 0; row < batch.rowCount(); row++) {
                    keys.add(vector.getObject(row));
                }
            }
        }
        return keys;
    }

    /** Every row, in the order of arrival. */
    public static List<List<Object>> rowsOf(Source source) throws InterruptedException {
        List<List<Object>> rows = new ArrayList<>();
        for (Batch next = source.take(); next != null; next = source.take()) {
            try (Batch batch = next) {
                rows.addAll(Rows.of(batch));
            }
        }
        return rows;
    }

    /** Runs on a thread of its own. */
    public <T> Future<T> async(Callable<T> work) {
        return threads.submit(work);
    }

    public static void finish(List<Query> query) throws Exception {
        CompletableFuture.allOf(query.stream().map(Query::finishAsync).toArray(CompletableFuture<?>[]::new))
                .get();
        query.forEach(Query::close);
    }

    /** Waits for a future that must fail with an {@link ExchangeException}, however wrapped. */
    public static ExchangeException failureOf(Future<?> future) {
        Throwable thrown = catchThrowable(future::get);
        for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
            if (cause instanceof ExchangeException failure) {
                return failure;
            }
        }
        throw new AssertionError("Expected an ExchangeException, but got " + thrown, thrown);
    }

    /** Waits for a state that has no future. */
    public static void await(String what, BooleanSupplier condition) {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
        while (!condition.getAsBoolean()) {
            assertThat(deadline - System.nanoTime())
                    .as("time left for: %s", what)
                    .isPositive();
            LockSupport.parkNanos(500_000);
        }
    }

    private static long tailraceThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("tailrace-"))
                .count();
    }

    @Override
    public void close() throws InterruptedException {
        threads.shutdownNow();
        assertThat(threads.awaitTermination(30, TimeUnit.SECONDS))
                .as("the test's threads have ended")
                .isTrue();
        nodes.forEach(Node::close);
        for (Node node : nodes) {
            for (NodeMetric metric : NodeMetric.values()) {
                if (!metric.name().startsWith("TOTAL_")) {
                    assertThat(node.metric(metric)).as("%s", metric).isZero();
                }
            }
        }
        allocator.close();
        await("the nodes' threads end", () -> tailraceThreads() <= threadsBefore);
    }
}
