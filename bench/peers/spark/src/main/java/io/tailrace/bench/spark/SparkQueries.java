package io.tailrace.bench.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs each line of its input as SQL over TPC-H's tables, and prints the rows and then an empty line. */
public final class SparkQueries {
    private SparkQueries() {}

    /** Takes the folder of the tables. */
    public static void main(String[] arguments) throws IOException {
        SparkSession spark = LocalSpark.start();
        for (String table :
                List.of("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")) {
            spark.read()
                    .parquet(Path.of(arguments[0], table + ".parquet").toString())
                    .createOrReplaceTempView(table);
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
}
