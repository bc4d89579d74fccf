package io.tailrace.bench.harness;

import io.tailrace.bench.input.Workload;
import java.io.IOException;

/**
 * A system that moves rows from memory to memory, round after round, in a JVM of its own.
 *
 * @param mainClass finds the system's rig, and hands it with its arguments to {@link Rounds#report}
 */
public record InMemory(String system, Jvm jvm, Workload workload, String mainClass) implements Contender {
    @Override
    public Measurement launch(String caseName, Settings settings) throws IOException, InterruptedException {
        String input = workload.file(settings.data()).toString();
        String seconds = Double.toString(settings.seconds());
        return Rounds.readReport(Jvm.output(jvm.command(settings, mainClass, input, seconds, caseName, system)));
    }
}
