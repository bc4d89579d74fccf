package io.tailrace.spark.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.util.CollectionAccumulator;
import org.apache.spark.util.Utils;
import scala.Product;
import scala.collection.Iterable;
import scala.collection.Iterator;

/** Workers' progress, which each keeps in an accumulator and its executor's heartbeat brings to the driver. */
final class ProgressAccumulators<P> extends SparkListener {
    private record Report<P>(int attempt, int rank, P progress) implements Serializable {}

    private final CollectionAccumulator<byte[]> accumulator;

    @GuardedBy("this")
    private final Map<Integer, P> byRank = new TreeMap<>();

    @GuardedBy("this")
    private int attempt;

    ProgressAccumulators(CollectionAccumulator<byte[]> accumulator) {
        this.accumulator = accumulator;
    }

    CollectionAccumulator<byte[]> accumulator() {
        return accumulator;
    }

    /** As bytes, since Spark's class loader may not be Tailrace's. */
    static byte[] encode(int attempt, int rank, Object progress) {
        return Utils.serialize(new Report<>(attempt, rank, progress));
    }

    @Override
    public void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate heartbeat) {
        // The second field is accumUpdates, whose tuples end with a task's accumulators.
        for (Product task : sequence(heartbeat, 1, Product.class)) {
            for (AccumulableInfo value : sequence(task, 3, AccumulableInfo.class)) {
                if (value.id() == accumulator.id() && value.update().isDefined()) {
                    for (Object report : (List<?>) value.update().get()) {
                        add(Utils.deserialize((byte[]) report, Report.class.getClassLoader()));
                    }
                }
            }
        }
    }

    /** Reads a field by position, since the accessor of a Seq has another signature in Scala 2.12 than in 2.13. */
    private static <T> List<T> sequence(Product owner, int field, Class<T> type) {
        List<T> elements = new ArrayList<>();
        for (Iterator<?> next = ((Iterable<?>) owner.productElement(field)).iterator(); next.hasNext(); ) {
            elements.add(type.cast(next.next()));
        }
        return elements;
    }

    private synchronized void add(Report<P> report) {
        if (report.attempt() > attempt) {
            attempt = report.attempt();
            byRank.clear();
        }
        if (report.attempt() == attempt) {
            byRank.put(report.rank(), report.progress());
        }
    }

    synchronized List<P> latest() {
        return List.copyOf(byRank.values());
    }
}
