package io.tailrace.spark;

import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.data.Batch;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.List;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** An application that uses {@link SparkRunner}. {@code .ci/spark} submits it to each release of Spark. */
public final class CountingProgram {
    private static final int ROWS = 1000;

    private CountingProgram() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("count"))) {
            List<Long> counts = SparkRunner.builder(spark.sc())
                    .build()
                    .run((query, executor) -> shuffleAndCount(query))
                    .values();
            long rows = counts.stream().mapToLong(Long::longValue).sum();
            System.out.println(counts.size() + " workers received " + rows + " rows");
        }
    }

    private static long shuffleAndCount(Query query) throws InterruptedException {
        try (BigIntVector keys = new BigIntVector("k", query.allocator())) {
            for (int row = 0; row < ROWS; row++) {
                keys.setSafe(row, row);
            }
            keys.setValueCount(ROWS);
            VectorSchemaRoot rows = VectorSchemaRoot.of(keys);
            Exchange exchange = Exchange.builder("x", rows.getSchema())
                    .senders(query.members())
                    .receivers(query.members())
                    .partitioning(Partitioning.hash("k"))
                    .build();
            Source source = query.openReceiver(exchange, query.rank()).source(0);
            Sink sink = query.openSink(exchange, query.rank());
            sink.write(rows);
            sink.finish();
            long count = 0;
            for (Batch batch = source.take(); batch != null; batch = source.take()) {
                count += batch.rowCount();
                batch.close();
            }
            return count;
        }
    }
}
