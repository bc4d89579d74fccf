package io.tailrace.bench.harness;

import java.nio.file.Path;
import java.util.List;

/**
 * What every launch is told.
 *
 * @param data where generated input is kept between runs
 * @param seconds how long an in-memory case is warmed up, and then how long it is measured
 * @param jvmArguments added to each JVM that the harness starts
 */
public record LaunchSettings(Path data, double seconds, List<String> jvmArguments) {
    /** The {@code bench} folder. */
    public static Path home() {
        return Path.of(System.getProperty("bench.home", "bench")).toAbsolutePath();
    }

    /** The script that runs Tailrace's command line. */
    public static Path tailraceCommand() {
        return home().resolveSibling("tailrace");
    }
}
