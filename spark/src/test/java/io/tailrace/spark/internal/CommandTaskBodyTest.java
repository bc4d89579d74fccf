package io.tailrace.spark.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobProgress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CommandTaskBodyTest {
    @Test
    void aRetryReplacesAResultThatHasAppearedOnlyWithOverwrite(@TempDir Path folder) throws Exception {
        Files.writeString(folder.resolve("in.csv"), "k\n1\n");
        Path part = folder.resolve("out/part-00000.csv");
        SparkConf conf = new SparkConf()
                .setMaster("local[1]")
                .setAppName("test")
                .set("spark.ui.enabled", "false")
                .set("spark.driver.host", "127.0.0.1")
                .set("spark.executor.memoryOverhead", "768m");
        try (JavaSparkContext spark = new JavaSparkContext(conf)) {
            BarrierStage stage = new BarrierStage(spark.sc(), 1, Duration.ofMinutes(1));
            String command = "shuffle in.csv --partitions 1 --out out";

            assertThatThrownBy(() -> stage.run(withConcurrentCommit(command, folder.toString()), progress -> {}))
                    .hasMessageContaining("The outcome is unknown");
            assertThat(part).hasContent("another job's");

            stage.run(withConcurrentCommit(command + " --overwrite", folder.toString()), progress -> {});
            assertThat(part).hasContent("k\n1\n");
        }
    }

    /** While its first attempt loses a worker, another job commits to the same folder. */
    private static BarrierTaskBody<CommandTaskBody.TaskResult, JobProgress> withConcurrentCommit(
            String command, String folder) {
        return worker -> {
            if (worker.attempt() == 0) {
                Path out = Files.createDirectories(Path.of(folder, "out"));
                Files.writeString(out.resolve("part-00000.csv"), "another job's");
                Files.writeString(out.resolve("_SUCCESS"), "");
                throw new ExchangeException(ExchangeException.Kind.PEER_LOST, "A member is lost.");
            }
            return new CommandTaskBody(new SparkArguments(List.of(command.split(" ")), folder)).run(worker);
        };
    }
}
