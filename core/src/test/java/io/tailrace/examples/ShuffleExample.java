package io.tailrace.examples;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Two nodes exchange numbers by key. Every node runs {@link #run}; here both are in one process. */
public final class ShuffleExample {
    private ShuffleExample() {}

    public static void main(String[] arguments) throws Exception {
        try (Node a = Node.builder().start();
                Node b = Node.builder().start()) {
            List<Address> members = List.of(a.address(), b.address());
            FutureTask<Long> other = new FutureTask<>(() -> run(b, members));
            new Thread(other).start();
            System.out.println(run(a, members) + other.get() + " rows arrived");
        }
    }

    static long run(Node node, List<Address> members) throws Exception {
        Schema schema = new Schema(List.of(Field.nullable("id", new ArrowType.Int(64, true))));
        Exchange byId = Exchange.builder("by-id", schema)
                .partitioning(Partitioning.hash("id"))
                .senders(members)
                .receivers(members)
                .build();

        try (Query query = node.openQuery("example-1", members)) {
            Source source = query.openReceiver(byId, query.rank()).source(0);
            FutureTask<Long> consumer = new FutureTask<>(() -> {
                long count = 0;
                try (ArrowReader reader = source.asReader()) {
                    while (reader.loadNextBatch()) {
                        count += reader.getVectorSchemaRoot().getRowCount();
                    }
                } catch (Exception e) {
                    query.fail(e); // A reader that only closes has had enough, which is no error.
                    throw e;
                }
                return count;
            });
            new Thread(consumer).start();

            try (Sink sink = query.openSink(byId, query.rank());
                    VectorSchemaRoot rows = VectorSchemaRoot.create(schema, query.allocator())) {
                for (int row = 0; row < 1000; row++) {
                    ((BigIntVector) rows.getVector("id")).setSafe(row, row);
                }
                rows.setRowCount(1000);
                sink.write(rows); // The vectors may be reused on return.
                sink.finish(); // Closing without this fails the query.
            }

            long received = consumer.get();
            query.finish(); // Returns when every member has succeeded.
            return received;
        }
    }
}
