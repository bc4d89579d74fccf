package io.tailrace.spark.internal;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.wire.ProfileCodec;
import io.tailrace.jobs.JobException;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.spark.SparkRunner;
import io.tailrace.spec.QueryOptions;
import java.io.Serializable;
import java.nio.file.Files;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** A worker that runs the user's program. Its progress is its encoded profile. */
public record ProgramTaskBody<T>(SparkRunner.Program<T> program, SparkRunner.Settings settings)
        implements BarrierTaskBody<ProgramTaskBody.Yield<T>, byte[]> {
    private static final long REPORT_MILLIS = 500;

    /** Rank 0 brings the whole query's profile, and the others an empty one. */
    @SuppressWarnings("ArrayRecordComponent") // It is only carried.
    public record Yield<T>(T value, byte[] profile) implements Serializable {}

    @Override
    public Yield<T> run(SparkWorkerContext<byte[]> seat) throws Exception {
        Node.Builder builder = Node.builder()
                .listen(seat.listen())
                .secret(seat.secret())
                .memoryLimitBytes(seat.memoryBytes())
                .spill(Files.createDirectories(seat.temp()), Long.MAX_VALUE);
        QueryOptions.Builder options = QueryOptions.builder();
        settings.apply(builder, options);
        try (Node node = builder.start();
                Query query = node.openQuery(seat.attemptId(), seat.meet(node.address()), options.build());
                DriverExecutor executor = new DriverExecutor(seat.threads())) {
            return runIn(query, executor, seat);
        } catch (ExchangeException e) {
            throw JobException.failed(String.valueOf(e.getMessage()), e);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The reports go on until their thread stops.
    private Yield<T> runIn(Query query, DriverExecutor executor, SparkWorkerContext<byte[]> seat)
            throws InterruptedException {
        ScheduledExecutorService reporter = Executors.newSingleThreadScheduledExecutor();
        try {
            reporter.scheduleWithFixedDelay(
                    () -> seat.report(ProfileCodec.encode(query.profile())), 0, REPORT_MILLIS, TimeUnit.MILLISECONDS);
            // A worker that failed before another had joined could not tell it why.
            var unused = query.allGather("tailrace.spark is ready", new byte[0]);
            T value = program.run(query, executor);
            byte[] profile = ProfileCodec.encode(query.gatherProfile());
            query.finish();
            return new Yield<>(value, seat.rank() == 0 ? profile : new byte[0]);
        } catch (Exception e) {
            query.fail(e);
            // This throws the query's first failure, which is the one that every worker reports.
            query.finish();
            throw JobException.failed("Worker " + seat.rank() + " failed: " + e, e);
        } finally {
            reporter.shutdownNow();
        }
    }
}
