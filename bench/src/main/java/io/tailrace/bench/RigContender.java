package io.tailrace.bench;

import io.tailrace.bench.harness.Contender;
import io.tailrace.bench.harness.InMemory;
import io.tailrace.bench.harness.Jvm;
import io.tailrace.bench.harness.Measurement;
import io.tailrace.bench.harness.Rig;
import io.tailrace.bench.harness.Rounds;
import io.tailrace.bench.harness.Settings;
import io.tailrace.bench.input.Workload;
import java.io.IOException;

/** An in-memory system on the benchmarks' own class path. The launched JVM finds its rig again in {@link Cases}. */
record RigContender(String system, Jvm jvm, Workload workload, Rig.Factory rig) implements Contender {
    public static void main(String[] arguments) {
        for (Contender contender : Cases.named(arguments[2]).contenders()) {
            if (contender instanceof RigContender found && found.system.equals(arguments[3])) {
                Rounds.report(arguments, found.rig);
            }
        }
    }

    @Override
    public Measurement launch(String caseName, Settings settings) throws IOException, InterruptedException {
        return new InMemory(system, jvm, workload, RigContender.class.getName()).launch(caseName, settings);
    }
}
