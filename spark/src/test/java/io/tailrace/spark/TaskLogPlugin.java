package io.tailrace.spark;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.util.TaskCompletionListener;

/**
 * Shows {@code .ci/spark} what Spark runs, in lines of {@code EVENT STAGE PARTITION ATTEMPT PID}. While a file {@code
 * hold-STAGE} is beside that log, the first attempt of the stage's last task does its work but does not end. So the script
 * can signal an executor that is sure to hold a task.
 */
public final class TaskLogPlugin implements SparkPlugin, ExecutorPlugin {
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private Path log;

    @Override
    public DriverPlugin driverPlugin() {
        return null;
    }

    @Override
    public ExecutorPlugin executorPlugin() {
        return this;
    }

    @Override
    public void init(PluginContext context, Map<String, String> unused) {
        log = Path.of(context.conf().get("spark.tasklog.file"));
    }

    @Override
    public void onTaskStart() {
        TaskContext task = TaskContext.get();
        Path hold = log.resolveSibling("hold-" + task.stageId());
        boolean held =
                task.attemptNumber() == 0 && task.partitionId() == task.numPartitions() - 1 && Files.exists(hold);
        append("start", task);
        if (held) {
            append("hold", task);
        }
        task.addTaskCompletionListener((TaskCompletionListener) ended -> {
            while (held && Files.exists(hold) && !task.isInterrupted()) {
                LockSupport.parkNanos(POLL_NANOS);
            }
            Thread.interrupted(); // It would close the log's channel.
            append("end", task);
        });
    }

    private void append(String event, TaskContext task) {
        String line = event + " " + task.stageId() + " " + task.partitionId() + " " + task.attemptNumber() + " "
                + ProcessHandle.current().pid() + "\n";
        try {
            Files.writeString(log, line, CREATE, APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
