package io.tailrace.bench.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A system that is timed from the start of its process to the end, and whose output is verified afterwards. */
public record ProcessCandidate(String system, Command command, Check check) implements Candidate {
    private static final Pattern SHELL_TIME = Pattern.compile("(\\d+)m([\\d.,]+)s");

    /** Prepares a launch, before the clock starts. */
    @FunctionalInterface
    public interface Command {
        /** Makes any input that is missing, and returns a command that writes to {@code out}, which does not exist. */
        List<String> line(LaunchSettings settings, Path out) throws Exception;
    }

    /** Judges a launch, after the clock has stopped. */
    @FunctionalInterface
    public interface Check {
        /** Throws if {@code out} is not the right result, and otherwise says how much input it stands for. */
        InputSize verify(LaunchSettings settings, Path out) throws Exception;
    }

    @Override
    public Measurement launch(String caseName, LaunchSettings settings) throws Exception {
        Path scratch = Files.createTempDirectory(Files.createDirectories(settings.data()), "out-");
        try {
            Path out = scratch.resolve("result");
            // The last line that `times` prints is the user and kernel time of the shell's children.
            List<String> timed = new ArrayList<>(List.of("bash", "-c", "\"$@\" >&2 && times", system));
            timed.addAll(command.line(settings, out));
            long start = System.nanoTime();
            String times = JvmLauncher.output(timed).strip();
            double seconds = (System.nanoTime() - start) / 1e9;
            double cpuSeconds = sum(times.substring(times.lastIndexOf('\n') + 1));
            return new Measurement(check.verify(settings, out), seconds, cpuSeconds, 0, 0);
        } finally {
            delete(scratch);
        }
    }

    private static double sum(String times) {
        double seconds = 0;
        for (Matcher time = SHELL_TIME.matcher(times); time.find(); ) {
            seconds += 60 * Integer.parseInt(time.group(1))
                    + Double.parseDouble(time.group(2).replace(',', '.'));
        }
        return seconds;
    }

    private static void delete(Path folder) throws IOException {
        try (Stream<Path> paths = Files.walk(folder)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}
