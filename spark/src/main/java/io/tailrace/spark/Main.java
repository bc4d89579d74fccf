package io.tailrace.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.spark.internal.IsolatedClassLoader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import org.apache.spark.SparkConf;

/** {@code spark-submit tailrace-spark.jar COMMAND...}, for the commands {@code shuffle}, {@code sort} and {@code sql}. */
public final class Main {
    private static final String DRIVER = "io.tailrace.spark.internal.SparkSubmitDriver";

    private Main() {}

    public static void main(String[] arguments) {
        PrintWriter out = new PrintWriter(new FileOutputStream(FileDescriptor.out), false, UTF_8);
        PrintWriter err = new PrintWriter(new FileOutputStream(FileDescriptor.err), true, UTF_8);
        int status = runIsolated(out, err, arguments);
        // YARN takes any call to exit for a failure.
        if (status != 0) {
            System.exit(status);
        }
    }

    private static int runIsolated(PrintWriter out, PrintWriter err, String[] arguments) {
        try {
            return (int) IsolatedClassLoader.get()
                    .loadClass(DRIVER)
                    .getMethod("run", SparkConf.class, PrintWriter.class, PrintWriter.class, String[].class)
                    .invoke(null, new SparkConf(), out, err, arguments);
        } catch (UncheckedIOException e) {
            err.println("tailrace: " + e.getMessage());
            return 1;
        } catch (InvocationTargetException e) {
            throw new IllegalStateException("The driver failed: " + e.getCause(), e);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("The jar is incomplete: " + e, e);
        }
    }
}
