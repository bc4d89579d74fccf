package io.tailrace.spark.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.util.CollectionAccumulator;
import scala.jdk.javaapi.CollectionConverters;

/** Workers' progress, which each keeps in an accumulator and its executor's heartbeat brings to the driver. */
final class ProgressAccumulators<P> extends SparkListener {
    record Report<P>(int attempt, int rank, P progress) implements Serializable {}

    private final CollectionAccumulator<Report<P>> accumulator;

    @GuardedBy("this")
    private final Map<Integer, P> byRank = new TreeMap<>();

    @GuardedBy("this")
    private int attempt;

    ProgressAccumulators(CollectionAccumulator<Report<P>> accumulator) {
        this.accumulator = accumulator;
    }

    CollectionAccumulator<Report<P>> accumulator() {
        return accumulator;
    }

    @Override
    @SuppressWarnings("unchecked") // The id identifies this accumulator, and so the value's type.
    public void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate heartbeat) {
        for (var task : CollectionConverters.asJava(heartbeat.accumUpdates())) {
            for (AccumulableInfo value : CollectionConverters.asJava(task._4())) {
                if (value.id() == accumulator.id() && value.update().isDefined()) {
                    ((List<Report<P>>) value.update().get()).forEach(this::add);
                }
            }
        }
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
