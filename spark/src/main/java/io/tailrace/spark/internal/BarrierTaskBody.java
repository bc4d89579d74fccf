package io.tailrace.spark.internal;

import java.io.Serializable;

/**
 * What each task of a barrier stage does.
 *
 * @param <R> its result, which is serializable
 * @param <P> its reports of progress, which are too
 */
public interface BarrierTaskBody<R, P> extends Serializable {
    R run(SparkWorkerContext<P> worker) throws Exception;
}
