package io.tailrace.bench;

import io.tailrace.Node;
import io.tailrace.bench.harness.Candidate;
import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.InMemoryCandidate;
import io.tailrace.bench.harness.JvmLauncher;
import io.tailrace.bench.harness.LaunchSettings;
import io.tailrace.bench.harness.Measurement;
import io.tailrace.bench.harness.Rounds;
import io.tailrace.bench.input.Workload;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** An in-memory system on the benchmarks' own class path. The launched JVM finds its fixture again in {@link Cases}. */
record ClassPathCandidate(
        String system, JvmLauncher jvm, Workload workload, Fixture.Factory fixture, Optional<Duration> coldAfter)
        implements Candidate {
    ClassPathCandidate(String system, JvmLauncher jvm, Workload workload, Fixture.Factory fixture) {
        this(system, jvm, workload, fixture, Optional.empty());
    }

    /** The same system, measured in its first seconds. They follow {@link Node#warmUp} for this time, unless that is zero. */
    ClassPathCandidate fromColdStart(Duration warmUp) {
        return new ClassPathCandidate(system, jvm, workload, fixture, Optional.of(warmUp));
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (Candidate candidate : Cases.named(arguments[2]).candidates()) {
            if (candidate instanceof ClassPathCandidate found && found.system.equals(arguments[3])) {
                if (found.coldAfter.isPresent()) {
                    if (!found.coldAfter.get().isZero()) {
                        Node.warmUp(found.coldAfter.get());
                    }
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
