package io.tailrace.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.spark.internal.SparkSubmitDriver;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import org.apache.spark.SparkConf;

/** {@code spark-submit tailrace-spark.jar COMMAND...}, for the commands {@code shuffle}, {@code sort} and {@code sql}. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        PrintWriter out = new PrintWriter(new FileOutputStream(FileDescriptor.out), false, UTF_8);
        PrintWriter err = new PrintWriter(new FileOutputStream(FileDescriptor.err), true, UTF_8);
        int status = SparkSubmitDriver.run(new SparkConf(), out, err, arguments);
        // YARN takes any call to exit for a failure.
        if (status != 0) {
            System.exit(status);
        }
    }
}
