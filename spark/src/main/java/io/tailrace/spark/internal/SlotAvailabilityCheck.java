package io.tailrace.spark.internal;

import io.tailrace.jobs.JobException;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;

/**
 * A barrier stage needs all its slots at once. Spark's own check retries for ten minutes, because it cannot tell executors
 * that are starting from ones that will never come. The cluster's settings usually can.
 */
public final class SlotAvailabilityCheck {
    /** Where the settings give no count, one that has not changed for this long is taken as final. */
    private static final Duration SETTLE_TIME = Duration.ofSeconds(5);

    private static final long POLL_MILLIS = 100;
    private static final Pattern LOCAL_CLUSTER = Pattern.compile("local-cluster\\[\\s*(\\d+)\\s*,\\s*(\\d+)\\s*,.*");

    private final SparkContext spark;
    private final Duration timeout;

    public SlotAvailabilityCheck(SparkContext spark, Duration timeout) {
        this.spark = spark;
        this.timeout = timeout;
    }

    /** Refuses what the settings alone rule out, before any executor is asked for. */
    static void check(SparkConf conf, OptionalInt workers) {
        if (conf.getBoolean("spark.dynamicAllocation.enabled", false)) {
            throw JobException.refused("Spark cannot run a barrier stage under dynamic allocation: "
                    + "set spark.dynamicAllocation.enabled=false, or run a job with --checkpoint.");
        }
        int maxSlots = configuredSlots(conf).orElse(Integer.MAX_VALUE);
        if (workers.orElse(1) > maxSlots) {
            throw tooFewSlots(workers.orElse(1), maxSlots);
        }
    }

    /** Returns the number of workers once there is a slot for each. With none asked for, it is one for every slot. */
    public int await(OptionalInt workers) throws InterruptedException {
        check(spark.getConf(), workers);
        OptionalInt configured =
                spark.isLocal() && !LOCAL_CLUSTER.matcher(spark.master()).matches()
                        ? OptionalInt.of(runningSlots(spark))
                        : configuredSlots(spark.getConf());
        int wanted = workers.orElse(configured.orElse(Integer.MAX_VALUE));
        long startNanos = System.nanoTime();
        long changedNanos = startNanos;
        int slots = runningSlots(spark);
        while (slots < wanted) {
            long nowNanos = System.nanoTime();
            boolean allStarted = configured.isPresent()
                    ? slots >= configured.getAsInt()
                    : slots > 0 && nowNanos - changedNanos > SETTLE_TIME.toNanos();
            if (allStarted || nowNanos - startNanos > timeout.toNanos()) {
                if (workers.isEmpty() && slots > 0) {
                    return slots;
                }
                throw tooFewSlots(workers.orElse(1), slots);
            }
            Thread.sleep(POLL_MILLIS);
            int now = runningSlots(spark);
            changedNanos = now == slots ? changedNanos : nowNanos;
            slots = now;
        }
        return wanted;
    }

    /** The slots of the executors that are running, as Spark's own check counts them. */
    static int runningSlots(SparkContext spark) {
        return spark.maxNumConcurrentTasks(spark.resourceProfileManager().defaultResourceProfile());
    }

    /** The slots that the cluster will have when every executor has started. */
    private static OptionalInt configuredSlots(SparkConf conf) {
        String master = conf.get("spark.master", "");
        Matcher local = LOCAL_CLUSTER.matcher(master);
        if (local.matches()) {
            return slots(conf, Integer.parseInt(local.group(1)), Integer.parseInt(local.group(2)));
        }
        if (master.equals("yarn") || master.startsWith("k8s:")) {
            return slots(conf, conf.getInt("spark.executor.instances", 2), conf.getInt("spark.executor.cores", 1));
        }
        if (master.startsWith("spark:") && conf.contains("spark.cores.max")) {
            int cores = conf.getInt("spark.cores.max", 0);
            int coresPerExecutor = Math.max(1, conf.getInt("spark.executor.cores", cores));
            return slots(conf, cores / coresPerExecutor, coresPerExecutor);
        }
        return OptionalInt.empty();
    }

    private static OptionalInt slots(SparkConf conf, int executors, int coresPerExecutor) {
        return OptionalInt.of(executors * (int) (coresPerExecutor / conf.getDouble("spark.task.cpus", 1)));
    }

    private static JobException tooFewSlots(int workers, int slots) {
        return JobException.refused("The job has " + workers + (workers == 1 ? " worker" : " workers")
                + ", but the Spark cluster has " + slots + (slots == 1 ? " slot" : " slots")
                + ", and all the workers must run at once: ask for fewer workers, or for more executors or cores.");
    }
}
