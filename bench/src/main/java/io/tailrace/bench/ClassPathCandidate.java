package io.tailrace.bench;

import io.tailrace.bench.harness.Candidate;
import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.InMemoryCandidate;
import io.tailrace.bench.harness.JvmLauncher;
import io.tailrace.bench.harness.LaunchSettings;
import io.tailrace.bench.harness.Measurement;
import io.tailrace.bench.harness.Rounds;
import io.tailrace.bench.input.Workload;
import java.io.IOException;

/** An in-memory system on the benchmarks' own class path. The launched JVM finds its fixture again in {@link Cases}. */
record ClassPathCandidate(String system, JvmLauncher jvm, Workload workload, Fixture.Factory fixture, boolean cold)
        implements Candidate {
    ClassPathCandidate(String system, JvmLauncher jvm, Workload workload, Fixture.Factory fixture) {
        this(system, jvm, workload, fixture, false);
    }

    /** The same system, measured in its first seconds. */
    ClassPathCandidate fromColdStart() {
        return new ClassPathCandidate(system, jvm, workload, fixture, true);
    }

    public static void main(String[] arguments) {
        for (Candidate candidate : Cases.named(arguments[2]).candidates()) {
            if (candidate instanceof ClassPathCandidate found && found.system.equals(arguments[3])) {
                if (found.cold) {
                    Rounds.reportCold(arguments, found.fixture);
                } else {
                    Rounds.report(arguments, found.fixture);
                }
            }
        }
    }

    @Override
    public Measurement launch(String caseName, LaunchSettings settings) throws IOException, InterruptedException {
        return new InMemoryCandidate(system, jvm, workload, ClassPathCandidate.class.getName())
                .launch(caseName, settings);
    }
}
