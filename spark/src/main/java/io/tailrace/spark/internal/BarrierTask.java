package io.tailrace.spark.internal;

import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.Serializable;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.util.CollectionAccumulator;
import scala.collection.Iterator;
import scala.collection.Iterator$;
import scala.runtime.AbstractFunction1;

/** One worker, as the function that Spark sends to each task. */
final class BarrierTask<R, P> extends AbstractFunction1<Iterator<Integer>, Iterator<byte[]>> implements Serializable {
    private static final long serialVersionUID = 1L;

    private final BarrierTaskBody<R, P> body;
    private final int workers;
    private final byte[] secret;
    private final CollectionAccumulator<byte[]> reports;

    BarrierTask(BarrierTaskBody<R, P> body, int workers, byte[] secret, CollectionAccumulator<byte[]> reports) {
        this.body = body;
        this.workers = workers;
        this.secret = secret.clone();
        this.reports = reports;
    }

    @Override
    public Iterator<byte[]> apply(Iterator<Integer> unused) {
        BarrierTaskContext task = BarrierTaskContext.get();
        if (task.getTaskInfos().length != workers) {
            throw new IllegalStateException("Spark has started only some of the workers.");
        }
        return Iterator$.MODULE$.single(TaskOutcome.encode(run(task)));
    }

    private TaskOutcome<R> run(BarrierTaskContext task) {
        SparkWorkerContext<P> worker = new SparkWorkerContext<>(task, secret, reports);
        try (worker) {
            return new TaskOutcome.Succeeded<>(worker.rank(), body.run(worker));
        } catch (Exception | LinkageError e) {
            task.killTaskIfInterrupted();
            JobException failure = JobErrors.explain(e);
            if (isPeerLost(e)) {
                throw failure;
            }
            worker.announceFailure();
            return TaskOutcome.failed(worker.rank(), failure, worker.peerFailedAtStart());
        }
    }

    private static boolean isPeerLost(Throwable failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof ExchangeException exchange && exchange.kind() == ExchangeException.Kind.PEER_LOST) {
                return true;
            }
        }
        return false;
    }
}
