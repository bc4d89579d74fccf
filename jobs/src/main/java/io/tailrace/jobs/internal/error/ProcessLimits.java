package io.tailrace.jobs.internal.error;

import com.sun.management.UnixOperatingSystemMXBean;
import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import java.lang.management.ManagementFactory;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What the process's environment can deny it, in any library and at any step: file descriptors, and native code. */
public final class ProcessLimits {
    /** The methods that unpack a native library into {@code java.io.tmpdir}. Netty and lz4-java can do without theirs. */
    private static final Set<String> NATIVE_LOADERS = Set.of(
            "org.apache.arrow.c.jni.JniLoader.load",
            "com.github.luben.zstd.util.Native.load",
            "org.duckdb.DuckDBNative.<clinit>");

    private ProcessLimits() {}

    /** Refuses the job unless the process may open so many more descriptors. */
    public static void checkFileDescriptors(long needed, int workers) {
        if (ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean system) {
            long total = system.getOpenFileDescriptorCount() + needed;
            long limit = system.getMaxFileDescriptorCount();
            if (limit > 0 && total > limit) {
                throw JobException.refused("With " + workers + " workers this process needs " + total
                        + " file descriptors, and may have " + limit
                        + ": raise the limit with 'ulimit -n', or use fewer workers.");
            }
        }
    }

    public static JobException tooManyOpenFiles(Throwable cause) {
        return JobException.failed(
                "The job ran out of file descriptors: raise the limit with 'ulimit -n', or use fewer --workers or --threads.",
                cause);
    }

    /** Explains a failure, given with its chain of causes, if one of these limits is behind it. */
    static Optional<JobException> explain(List<Throwable> causes) {
        Throwable failure = causes.get(0);
        // No Java type stands for EMFILE. DuckDB's errors, and the messages of jobs here or elsewhere, may quote the
        // user's data.
        if (causes.stream()
                .takeWhile(cause -> !(cause instanceof SQLException))
                .filter(cause -> !(cause instanceof JobException || cause instanceof IllegalArgumentException))
                .filter(cause ->
                        !(cause instanceof ExchangeException echo && echo.kind() == ExchangeException.Kind.FAILED))
                .anyMatch(cause -> String.valueOf(cause.getMessage()).contains("Too many open files"))) {
            return Optional.of(tooManyOpenFiles(failure));
        }
        return causes.stream()
                .filter(cause -> Arrays.stream(cause.getStackTrace())
                        .anyMatch(frame -> NATIVE_LOADERS.contains(frame.getClassName() + "." + frame.getMethodName())))
                .findFirst()
                .map(cause -> JobException.failed(
                        "Cannot load a native library ("
                                + JobErrors.reason(cause)
                                        .replaceAll("\\S*(Exception|Error|\\.tmp|\\.so): | \\[in thread .*", "")
                                + "): if " + System.getProperty("java.io.tmpdir")
                                + " is missing, read-only or mounted noexec, set TMPDIR (java.io.tmpdir) to another folder.",
                        failure));
    }
}
