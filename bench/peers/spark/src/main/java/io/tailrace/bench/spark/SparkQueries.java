package io.tailrace.bench.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs each line of its input as SQL over a folder's tables, and prints the rows and then an empty line. */
public final class SparkQueries {
    private SparkQueries() {}

    /** Takes the folder of the tables. */
    public static void main(String[] arguments) throws IOException {
        SparkSession spark = LocalSpark.start();
        try (DirectoryStream<Path> files = Files.newDirectoryStream(Path.of(arguments[0]), "*.parquet")) {
            for (Path file : files) {
                spark.read()
                        .parquet(file.toString())
                        .createOrReplaceTempView(file.getFileName().toString().replace(".parquet", ""));
            }
        }
        if (spark.conf().get("spark.plugins", "").contains("Comet")) {
            requireNativeShuffle(spark);
        }
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String sql = requests.readLine(); sql != null; sql = requests.readLine()) {
            StringBuilder answer = new StringBuilder();
            for (String statement : sql.split(";", 0)) {
                for (Row row : spark.sql(statement).collectAsList()) {
                    answer.append(row.mkString("|")).append('\n');
                }
            }
            System.out.println(answer);
        }
        spark.stop();
    }

    /** Comet falls back to Spark's own operators in silence, for instance if its library does not load. */
    private static void requireNativeShuffle(SparkSession spark) {
        Dataset<Row> table = spark.table(spark.catalog().listTables().first().name());
        String plan = table.groupBy(table.columns()[0])
                .count()
                .queryExecution()
                .executedPlan()
                .toString();
        if (!plan.contains("CometNativeShuffle")) {
            throw new IllegalStateException("Comet's shuffle is not in use: " + plan);
        }
    }
}
