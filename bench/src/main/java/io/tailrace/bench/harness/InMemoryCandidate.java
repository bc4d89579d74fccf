package io.tailrace.bench.harness;

import io.tailrace.bench.input.Workload;
import java.io.IOException;

/**
 * A system that moves rows from memory to memory, round after round, in a JVM of its own.
 *
 * @param mainClass finds the system's fixture, and hands it with its arguments to {@link Rounds#report}
 */
public record InMemoryCandidate(String system, JvmLauncher jvm, Workload workload, String mainClass)
        implements Candidate {
    @Override
    public Measurement launch(String caseName, LaunchSettings settings) throws IOException, InterruptedException {
        String input = workload.file(settings.data()).toString();
        String seconds = Double.toString(settings.seconds());
        return Rounds.readReport(
                JvmLauncher.output(jvm.command(settings, mainClass, input, seconds, caseName, system)));
    }
}
