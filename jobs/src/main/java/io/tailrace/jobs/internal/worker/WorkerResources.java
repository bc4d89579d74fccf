package io.tailrace.jobs.internal.worker;

import com.sun.management.OperatingSystemMXBean;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.Workers;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.OptionalLong;

/**
 * One worker's share of its process's resources.
 *
 * @param exchangeBytes the node's limit
 * @param duckDbBytes DuckDB's limit
 * @param threads how many processors it keeps busy
 * @param spillBytes the most that the node spills, and the most that DuckDB does
 */
public record WorkerResources(long exchangeBytes, long duckDbBytes, int threads, OptionalLong spillBytes) {
    private static final long MIN_BYTES = 64L << 20;

    static WorkerResources of(JobOptions options) {
        int inProcess = options.workers() instanceof Workers.InProcess all ? all.count() : 1;
        int onHost = options.workers() instanceof Workers.Peers peers ? peersOnHost(peers) : 1;
        long bytes = options.memoryBytes().orElseGet(() -> defaultBytes() / onHost) / inProcess;
        if (bytes < MIN_BYTES) {
            throw JobException.refused(
                    "Each worker needs 64M of memory: give --memory " + 64 * inProcess + "M or more.");
        }
        int threads = options.threads().orElse(Runtime.getRuntime().availableProcessors() / onHost) / inProcess;
        OptionalLong quota = options.spillQuotaBytes();
        // The tenth that is left over holds the batches on their way between the two.
        return new WorkerResources(
                bytes / 10 * 3,
                bytes / 10 * 6,
                (int) Math.max(1, Math.min(threads, bytes / (128L << 20))),
                quota.isEmpty() ? quota : OptionalLong.of(Math.max(1, quota.getAsLong() / inProcess / 2)));
    }

    /** The disk for pieces of output files on their way out: a quarter of the quota. */
    public long stagingBytes() {
        return spillBytes.orElse(Long.MAX_VALUE) / 2;
    }

    private static int peersOnHost(Workers.Peers workers) {
        String host = workers.peers().get(workers.rank()).host();
        return (int) workers.peers().stream()
                .filter(peer -> peer.host().equals(host))
                .count();
    }

    /** Half of the machine, container or cgroup. */
    public static long defaultBytes() {
        long machine = ManagementFactory.getOperatingSystemMXBean() instanceof OperatingSystemMXBean system
                ? system.getTotalMemorySize()
                : Runtime.getRuntime().maxMemory() * 4;
        return Math.min(machine, CgroupMemoryLimit.find(Path.of("/"))) / 2;
    }
}
