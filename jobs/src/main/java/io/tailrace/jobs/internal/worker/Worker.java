package io.tailrace.jobs.internal.worker;

import io.tailrace.Query;
import java.util.function.Consumer;

/**
 * One member of a running job.
 *
 * @param context the state that it has before it joins the others
 * @param query the job's query
 * @param collectives the steps that it takes together with the other workers
 * @param exchanges builds exchanges with the job's settings
 * @param tasks runs its work on threads
 */
public record Worker(
        WorkerContext context, Query query, Collectives collectives, JobExchanges exchanges, TaskRunner tasks) {
    /** The listener is told of a task's failure at once, and must make the other tasks end. */
    public static Worker of(WorkerContext context, Query query, Consumer<Throwable> onFailure) {
        return new Worker(
                context,
                query,
                new Collectives(query, context.journal()),
                new JobExchanges(query.members(), context.options().wireCompression()),
                new TaskRunner(onFailure));
    }
}
