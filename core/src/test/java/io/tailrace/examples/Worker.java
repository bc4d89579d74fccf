package io.tailrace.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.WireForm;
import io.tailrace.data.Batch;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.QueryOptions;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** A worker process of the {@link Coordinator}: it scans the splits that it is given, and joins one partition. */
final class Worker {
    static final Schema SCHEMA = new Schema(List.of(Field.nullable("k", new ArrowType.Int(64, true))));

    private Worker() {}

    public static void main(String[] args) throws Exception {
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        ExecutorService tasks = Executors.newCachedThreadPool();
        try (Node node = Node.builder().start()) {
            System.out.println(node.address());
            for (String line = commands.readLine(); line != null; line = commands.readLine()) {
                runQuery(node, line.split(" ", -1), commands, tasks);
            }
        } finally {
            tasks.shutdownNow();
        }
    }

    private static void runQuery(Node node, String[] plan, BufferedReader commands, ExecutorService tasks)
            throws Exception {
        List<Address> members =
                Stream.of(plan[2].split(",", -1)).map(Address::parse).toList();
        QueryOptions options = WireForm.readQueryOptions(Base64.getDecoder().decode(plan[3]));
        Exchange probe = WireForm.readExchange(Base64.getDecoder().decode(plan[4]));
        Exchange build = WireForm.readExchange(Base64.getDecoder().decode(plan[5]));
        try (Query query = node.openQuery(plan[1], members, options)) {
            int partition = probe.receivers().indexOf(node.address());
            Source probed = query.openReceiver(probe, partition).source(0);
            Source built = query.openReceiver(build, partition).source(0);
            Future<Long> rows = start(query, tasks, () -> count(plan[0].equals("not-in"), probed, built));

            List<Future<?>> scans = new ArrayList<>();
            for (String line = commands.readLine(); !line.equals("finish"); line = commands.readLine()) {
                String[] split = line.split(" ", -1);
                Sink sink = query.openSink(split[0].equals(probe.name()) ? probe : build, Integer.parseInt(split[1]));
                scans.add(start(query, tasks, () -> {
                    sink.write(read(Path.of(URI.create(split[2])), query.allocator()));
                    sink.finish();
                    return null;
                }));
            }
            for (Future<?> scan : scans) {
                scan.get();
            }
            query.allGather(
                    "rows", ByteBuffer.allocate(Long.BYTES).putLong(rows.get()).array());
            query.gatherProfile();
            query.finish();
        }
    }

    /** A task's failure fails the query everywhere. */
    private static <T> Future<T> start(Query query, ExecutorService tasks, Callable<T> task) {
        return tasks.submit(() -> {
            try {
                return task.call();
            } catch (Exception e) {
                query.fail(e, "TASK_FAILED", new byte[0]);
                throw e;
            }
        });
    }

    /** This partition alone decides a NOT IN, because it has a null if the subquery has, and a row if that has any. */
    private static long count(boolean notIn, Source probed, Source built) throws InterruptedException {
        Map<Long, Long> table = new HashMap<>();
        forEachKey(built, key -> table.merge(key, 1L, Long::sum));
        LongAdder rows = new LongAdder();
        forEachKey(probed, key -> {
            if (!notIn) {
                rows.add(key == null ? 0 : table.getOrDefault(key, 0L));
            } else if (table.isEmpty() || (key != null && !table.containsKey(null) && !table.containsKey(key))) {
                rows.increment();
            }
        });
        return rows.sum();
    }

    private static void forEachKey(Source source, Consumer<Long> action) throws InterruptedException {
        for (Batch next = source.take(); next != null; next = source.take()) {
            try (Batch batch = next) {
                BigIntVector keys = (BigIntVector) batch.root().getVector(0);
                IntStream.range(0, batch.rowCount()).mapToObj(keys::getObject).forEach(action);
            }
        }
    }

    /** A split has a key on each line, or "null". */
    static Batch read(Path split, BufferAllocator allocator) throws IOException {
        List<Long> values = Files.readAllLines(split).stream()
                .map(line -> line.equals("null") ? null : Long.valueOf(line))
                .toList();
        BigIntVector keys = new BigIntVector("k", allocator);
        for (int row = 0; row < values.size(); row++) {
            if (values.get(row) != null) {
                keys.setSafe(row, values.get(row));
            }
        }
        keys.setValueCount(values.size());
        return Batch.of(VectorSchemaRoot.of(keys));
    }
}
