package io.tailrace.spark;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.SqlJob;
import java.nio.file.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** An application that runs a job with a checkpoint. {@code .ci/spark} submits it to each release of Spark. */
public final class JoinProgram {
    private JoinProgram() {}

    public static void main(String[] arguments) throws InterruptedException {
        String folder = Path.of("").toAbsolutePath().toString();
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("join"))) {
            JobResult result = SparkRunner.builder(spark.sc()).build().runJob(options -> {
                options.checkpoint(folder + "/checkpoint");
                return SqlJob.builder(Path.of(folder, "join.sql"))
                        .table("orders", folder + "/orders")
                        .table("customers", folder + "/customers")
                        .output(Output.to(Path.of(folder, "joined")).withFormat(Format.CSV))
                        .build();
            });
            result.tasks().forEach(System.out::println);
        }
    }
}
