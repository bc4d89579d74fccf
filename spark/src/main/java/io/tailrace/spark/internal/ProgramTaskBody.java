package io.tailrace.spark.internal;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.profile.Profile;
import io.tailrace.spark.SparkRunner;
import io.tailrace.spec.QueryOptions;
import java.io.Serializable;
import java.nio.file.Files;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A worker that runs the user's program. It reports its profile as progress. */
public record ProgramTaskBody<T>(SparkRunner.Program<T> program, SparkRunner.Settings settings)
        implements BarrierTaskBody<ProgramTaskBody.TaskResult<T>, SerializableProfile> {
    private static final long REPORT_MILLIS = 500;

    /** What a task returns. The profile is the whole query's, and comes from rank 0 only. */
    public record TaskResult<T>(T value, @Nullable SerializableProfile profile) implements Serializable {}

    @Override
    public TaskResult<T> run(SparkWorkerContext<SerializableProfile> worker) throws Exception {
        Node.Builder builder = Node.builder()
                .listen(worker.listenAddress())
                .secret(worker.secret())
                .memoryLimitBytes(worker.acquireMemory().grantedBytes())
                .spill(Files.createDirectories(worker.temp()), Long.MAX_VALUE);
        QueryOptions.Builder options = QueryOptions.builder();
        settings.apply(builder, options);
        try (Node node = builder.start();
                Query query =
                        node.openQuery(worker.attemptId(), worker.exchangeAddresses(node.address()), options.build());
                DriverExecutor executor = new DriverExecutor(worker.threads())) {
            return runProgram(query, executor, worker);
        } catch (ExchangeException e) {
            throw JobException.failed(String.valueOf(e.getMessage()), e);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The reports go on until their thread stops.
    private TaskResult<T> runProgram(
            Query query, DriverExecutor executor, SparkWorkerContext<SerializableProfile> worker)
            throws InterruptedException {
        ScheduledExecutorService reporter = Executors.newSingleThreadScheduledExecutor();
        try {
            reporter.scheduleWithFixedDelay(
                    () -> worker.report(new SerializableProfile(query.profile())),
                    0,
                    REPORT_MILLIS,
                    TimeUnit.MILLISECONDS);
            // Wait until all have joined: a worker that failed before then could not send its failure to the others.
            var unused = query.allGather("tailrace.spark is ready", new byte[0]);
            T value = program.run(query, executor);
            Profile profile = query.gatherProfile();
            query.finish();
            return new TaskResult<>(value, worker.rank() == 0 ? new SerializableProfile(profile) : null);
        } catch (Exception e) {
            query.fail(e);
            // This throws the query's first failure, which is the one that every worker reports.
            query.finish();
            throw JobException.failed("Worker " + worker.rank() + " failed: " + e, e);
        } finally {
            reporter.shutdownNow();
        }
    }
}
