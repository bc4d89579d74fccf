package io.tailrace;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.data.Batch;
import io.tailrace.internal.concurrent.Waits;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * Shuffles made-up rows among private nodes, so that classes are loaded and compiled before the first real query. It
 * runs many short queries, by every route and with the commonest types, because the compiler discards code that meets
 * a case that it has not seen.
 */
final class WarmUp {
    private static final int ROWS = 4096;
    private static final int BATCHES_PER_QUERY = 256;
    private static final int DRIVERS = 3;
    private static final long NODE_BYTES = 64 << 20;

    private WarmUp() {}

    /** Returns the number of rows that arrived. */
    static long run(Duration time) throws InterruptedException {
        long start = System.nanoTime();
        byte[] secret = new byte[32];
        new SecureRandom().nextBytes(secret);
        try (BufferAllocator allocator = new RootAllocator();
                VectorSchemaRoot narrow = rows(allocator, false);
                VectorSchemaRoot mixed = rows(allocator, true);
                Node sender = node(allocator, secret).start();
                Node near = node(allocator, secret).start();
                Node far = node(allocator, secret).sharedMemory(false).start()) {
            long rows = 0;
            int queries = 0;
            do {
                rows += shuffle(List.of(sender, near, far), queries, queries++ % 2 == 0 ? narrow : mixed);
            } while (Duration.ofNanos(System.nanoTime() - start).compareTo(time) < 0);
            return rows;
        }
    }

    private static Node.Builder node(BufferAllocator allocator, byte[] secret) {
        return Node.builder()
                .allocator(allocator)
                .memoryLimitBytes(NODE_BYTES)
                .ioThreads(1)
                .secret(secret);
    }

    private static VectorSchemaRoot rows(BufferAllocator allocator, boolean mixed) {
        BigIntVector keys = new BigIntVector("key", allocator);
        Float8Vector amounts = new Float8Vector("amount", allocator);
        IntVector counts = new IntVector("count", allocator);
        VarCharVector texts = new VarCharVector("text", allocator);
        List<FieldVector> columns = mixed ? List.of(keys, amounts, counts, texts) : List.of(keys, amounts);
        for (int row = 0; row < ROWS; row++) {
            keys.setSafe(row, row);
            amounts.setSafe(row, row);
            if (mixed && row % 7 != 0) {
                counts.setSafe(row, row);
                texts.setSafe(row, "x".repeat(row % 23).getBytes(UTF_8));
            }
        }
        VectorSchemaRoot root = new VectorSchemaRoot(columns);
        root.setRowCount(ROWS);
        return root;
    }

    /** The first node sends to all, on this one thread. A failure leaves the queries for their nodes to close. */
    private static long shuffle(List<Node> nodes, int number, VectorSchemaRoot rows) throws InterruptedException {
        List<Address> members = nodes.stream().map(Node::address).toList();
        Exchange exchange = Exchange.builder("warm-up", rows.getSchema())
                .partitioning(number % 6 == 5 ? Partitioning.hash("text", "count") : Partitioning.hash("key"))
                .senders(members.subList(0, 1))
                .receivers(members)
                .driversPerReceiver(DRIVERS)
                .build();
        List<Query> queries = new ArrayList<>();
        List<Source> sources = new ArrayList<>();
        for (Node node : nodes) {
            Query query = node.openQuery("warm-up " + number, members);
            queries.add(query);
            Receiver receiver = query.openReceiver(exchange, query.rank());
            for (int driver = 0; driver < DRIVERS; driver++) {
                sources.add(receiver.source(driver));
            }
        }
        long arrived = transfer(rows, queries.get(0).openSink(exchange, 0), sources);
        Waits.await(Waits.allOf(queries.stream().map(Query::finishAsync)));
        queries.forEach(Query::close);
        return arrived;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The query's end waits for the sink's.
    private static long transfer(VectorSchemaRoot rows, Sink sink, List<Source> sources) throws InterruptedException {
        long arrived = 0;
        int sent = 0;
        while (!sources.isEmpty()) {
            List<CompletableFuture<Void>> waits = new ArrayList<>();
            if (sent < BATCHES_PER_QUERY) {
                Batch batch = Batch.of(rows.slice(0, ROWS));
                if (!sink.offer(batch)) {
                    batch.close();
                } else if (++sent == BATCHES_PER_QUERY) {
                    sink.finishAsync();
                }
                waits.add(sink.ready());
            }
            for (Source source : sources) {
                for (Batch batch = source.poll(); batch != null; batch = source.poll()) {
                    arrived += batch.rowCount();
                    batch.close();
                }
                waits.add(source.ready());
            }
            if (!sources.removeIf(Source::isFinished)) {
                Waits.await(CompletableFuture.anyOf(waits.toArray(CompletableFuture<?>[]::new)));
            }
        }
        return arrived;
    }
}
