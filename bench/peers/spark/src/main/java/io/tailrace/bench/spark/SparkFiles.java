package io.tailrace.bench.spark;

import java.util.Arrays;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** A file job. A sort may write a file for each core, since one file would leave the other cores idle. */
public final class SparkFiles {
    private SparkFiles() {}

    /** Takes the verb, the input, the keys, the number of partitions and the output folder. */
    public static void main(String[] arguments) {
        Column[] keys =
                Arrays.stream(arguments[2].split(",")).map(functions::col).toArray(Column[]::new);
        SparkSession spark = LocalSpark.start();
        Dataset<Row> rows = spark.read().parquet(arguments[1]);
        Dataset<Row> result = arguments[0].equals("sort")
                ? rows.orderBy(keys)
                : rows.repartition(Integer.parseInt(arguments[3]), keys);
        result.write().parquet(arguments[4]);
        spark.stop();
    }
}
