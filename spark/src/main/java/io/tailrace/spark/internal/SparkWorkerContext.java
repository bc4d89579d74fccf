package io.tailrace.spark.internal;

import io.tailrace.jobs.JobException;
import io.tailrace.spec.Address;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.util.CollectionAccumulator;

/** One worker's rank in a barrier stage, and the resources that Spark has granted it. */
public final class SparkWorkerContext<P> implements AutoCloseable {
    private static final String FAILED = "";

    private final BarrierTaskContext task;
    private final byte[] jobSecret;
    private final CollectionAccumulator<byte[]> reports;
    private final ExecutorMemoryGrant grant;

    private volatile boolean addressesExchanged;
    private volatile boolean peerFailedAtStart;

    SparkWorkerContext(BarrierTaskContext task, byte[] jobSecret, CollectionAccumulator<byte[]> reports) {
        this.task = task;
        this.jobSecret = jobSecret;
        this.reports = reports;
        grant = new ExecutorMemoryGrant(task.taskMemoryManager(), SparkEnv.get().conf(), workersOnExecutor());
    }

    int rank() {
        return task.partitionId();
    }

    int workers() {
        return task.getTaskInfos().length;
    }

    /** How many workers share this executor, this one included. */
    private int workersOnExecutor() {
        return (int) Arrays.stream(task.getTaskInfos())
                .filter(other -> other.address().equals(executor()))
                .count();
    }

    private String executor() {
        return task.getTaskInfos()[rank()].address();
    }

    /** Counted from 0. */
    int attempt() {
        return task.stageAttemptNumber();
    }

    /** Never the same in two attempts or two stages. */
    String attemptId() {
        return SparkEnv.get().conf().get("spark.app.id", "spark") + "-" + task.stageId() + "." + attempt();
    }

    /** A free port, where Spark reaches this executor. */
    Address listenAddress() {
        return new Address(Address.parse(executor()).host(), 0);
    }

    /** A worker that outlives its attempt cannot join the next. */
    byte[] secret() {
        return ByteBuffer.allocate(jobSecret.length + Integer.BYTES)
                .put(jobSecret)
                .putInt(attempt())
                .array();
    }

    int threads() {
        return ExecutorResources.threads(task);
    }

    /** Call it once. */
    MemoryShare acquireMemory() {
        return grant.acquire();
    }

    Path temp() {
        return ExecutorResources.temp(rank());
    }

    /** Exchanges addresses with the other workers. Any thread may call it, once. */
    List<Address> exchangeAddresses(Address own) {
        addressesExchanged = true;
        List<String> all = List.of(task.allGather(own.toString()));
        if (all.contains(FAILED)) {
            peerFailedAtStart = true;
            throw JobException.failed("Worker " + all.indexOf(FAILED) + " failed before the job began.");
        }
        return all.stream().map(Address::parse).toList();
    }

    /** Tells the others of a failure before {@link #exchangeAddresses}, where they would wait out a timeout of a year. */
    void announceFailure() {
        if (!addressesExchanged) {
            task.allGather(FAILED);
        }
    }

    boolean peerFailedAtStart() {
        return peerFailedAtStart;
    }

    /** Replaces the last report. One thread at a time. */
    void report(P progress) {
        reports.setValue(List.of(ProgressAccumulators.encode(attempt(), rank(), progress)));
    }

    @Override
    public void close() {
        grant.close();
    }
}
