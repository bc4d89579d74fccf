package io.tailrace.spark.internal;

import java.nio.file.Path;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;

/** The processors and disks that the cluster has given this JVM. */
final class ExecutorResources {
    private static final Pattern CORES_ARGUMENT = Pattern.compile(" --cores (\\d{1,9})(?: |$)");

    private ExecutorResources() {}

    @SuppressWarnings("deprecation") // Its replacement is not in Spark 4.1.
    static int threads(TaskContext task) {
        return Math.max(1, task.cpus());
    }

    /** How many tasks this executor may run at once. Not for Spark's local mode. */
    static int slots() {
        SparkConf conf = SparkEnv.get().conf();
        // A standalone executor has all its machine's cores by default, and only its command line says how many.
        Matcher argument = CORES_ARGUMENT.matcher(System.getProperty("sun.java.command", ""));
        int cores = argument.find()
                ? Integer.parseInt(argument.group(1))
                : conf.getInt("spark.executor.cores", Runtime.getRuntime().availableProcessors());
        return Math.max(1, (int) (cores / conf.getDouble("spark.task.cpus", 1)));
    }

    /** One of the folders that are set aside for spills. Consecutive numbers take them in turn. */
    static Path temp(int number) {
        String[] folders = Stream.of(
                        System.getenv("LOCAL_DIRS"),
                        System.getenv("SPARK_EXECUTOR_DIRS"),
                        System.getenv("SPARK_LOCAL_DIRS"),
                        SparkEnv.get().conf().get("spark.local.dir", ""))
                .filter(Objects::nonNull)
                .filter(list -> !list.isBlank())
                .findFirst()
                .orElse(System.getProperty("java.io.tmpdir"))
                .split("[,:]", -1);
        return Path.of(folders[number % folders.length]);
    }
}
