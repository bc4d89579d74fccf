package io.tailrace.cli.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.Workers;
import io.tailrace.spec.Address;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

class WorkerFlagsTest {
    @Test
    void theRankComesFromTheLauncher() {
        WorkerFlags flags = new WorkerFlags();
        new CommandLine(flags).registerConverter(Address.class, Address::parse).parseArgs("--peers", "a:1,b:1,[::1]:1");
        for (String variable : List.of("SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "JOB_COMPLETION_INDEX")) {
            JobOptions.Builder options = JobOptions.builder();
            flags.applyTo(options, Map.of(variable, "2"));
            assertThat(((Workers.Peers) options.build().workers()).listen()).isEqualTo(new Address("::1", 1));
        }
        assertThatThrownBy(() -> flags.applyTo(JobOptions.builder(), Map.of())).hasMessageContaining("needs --rank");
    }
}
