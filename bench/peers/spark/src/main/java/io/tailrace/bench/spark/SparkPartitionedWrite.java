package io.tailrace.bench.spark;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** A partitioned write. The rows are repartitioned first, so that a value gets one file and not one from each task. */
public final class SparkPartitionedWrite {
    private SparkPartitionedWrite() {}

    /** Takes the input, the column and the output folder. */
    public static void main(String[] arguments) {
        SparkSession spark = LocalSpark.start();
        spark.read()
                .parquet(arguments[0])
                .repartition(functions.col(arguments[1]))
                .write()
                .partitionBy(arguments[1])
                .parquet(arguments[2]);
        spark.stop();
    }
}
