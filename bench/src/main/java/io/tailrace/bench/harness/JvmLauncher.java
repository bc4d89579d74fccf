package io.tailrace.bench.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How to start a JVM like this one.
 *
 * @param peer the folder under {@code bench/peers} whose class path to use, or null for this JVM's own
 */
public record JvmLauncher(@Nullable String peer, List<String> flags) {
    /** The benchmarks' own class path, and the defaults of the JVM and of Arrow. */
    public static final JvmLauncher PLAIN = new JvmLauncher(null, List.of("-Darrow.allocation.manager.type=Unsafe"));

    /** With Arrow's bounds and null checks off, which is how its value-at-a-time methods are fastest. */
    public static final JvmLauncher UNCHECKED_ARROW =
            PLAIN.with("-Darrow.enable_unsafe_memory_access=true", "-Darrow.enable_null_check_for_get=false");

    /** With the collector and the compiler's thresholds that the {@code tailrace} command starts its JVM with. */
    public static final JvmLauncher COMMAND = PLAIN.with(
            "-XX:+UseSerialGC",
            "-XX:Tier4InvocationThreshold=200000",
            "-XX:Tier4MinInvocationThreshold=600",
            "-XX:Tier4CompileThreshold=300000",
            "-XX:Tier4BackEdgeThreshold=400000");

    public static final JvmLauncher FLINK = new JvmLauncher("flink", UNCHECKED_ARROW.flags).with("-XX:+UseParallelGC");

    public static final JvmLauncher SPARK = new JvmLauncher("spark", List.of())
            .with(
                    "-Xmx4g",
                    "-XX:+UseParallelGC",
                    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
                    "--add-opens=java.base/java.lang=ALL-UNNAMED",
                    "--add-opens=java.base/java.lang.invoke=ALL-UNNAMED",
                    "--add-opens=java.base/java.util=ALL-UNNAMED",
                    "--add-opens=java.base/sun.util.calendar=ALL-UNNAMED");

    /** A later flag overrides an earlier one. */
    public JvmLauncher with(String... more) {
        List<String> all = new ArrayList<>(flags);
        all.addAll(List.of(more));
        return new JvmLauncher(peer, all);
    }

    /** The command line. A peer is built first if it is stale. */
    public List<String> command(LaunchSettings settings, String mainClass, String... arguments)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(java());
        command.add("--add-opens=java.base/java.nio=ALL-UNNAMED");
        command.add("--enable-native-access=ALL-UNNAMED");
        if (Runtime.version().feature() >= 23) {
            command.add("--sun-misc-unsafe-memory-access=allow");
        }
        command.addAll(flags);
        command.addAll(settings.jvmArguments());
        command.add("-cp");
        command.add(
                peer == null
                        ? System.getProperty("java.class.path")
                        : output(List.of(LaunchSettings.home().resolve("build").toString(), peer))
                                .strip());
        command.add(mainClass);
        command.addAll(List.of(arguments));
        return command;
    }

    /** The command line for another JVM with this one's flags and class path. Arguments may be added to it. */
    public static List<String> likeThisOne(Class<?> main) {
        List<String> command = new ArrayList<>(List.of(java()));
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
        return command;
    }

    private static String java() {
        return Path.of(System.getProperty("java.home"), "bin", "java").toString();
    }

    /** Runs a command to its end, and returns its standard output. Its standard error is this process's. */
    public static String output(List<String> command) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try {
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            if (process.waitFor() != 0) {
                throw new IOException("A process ended with status " + process.exitValue() + ". " + output.strip());
            }
            return output;
        } finally {
            process.destroy();
        }
    }
}
