package io.tailrace.jobs.internal.worker;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CgroupMemoryLimitTest {
    @TempDir
    Path root;

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text + "\n");
    }

    @Test
    void theLowestLimitAmongTheAncestorsCountsInVersion2() throws IOException {
        write("proc/self/cgroup", "0::/slurm/job_7/step_0/task_0");
        write("sys/fs/cgroup/slurm/memory.max", "9000");
        write("sys/fs/cgroup/slurm/job_7/memory.max", "4000");
        write("sys/fs/cgroup/slurm/job_7/step_0/task_0/memory.max", "max");
        write("sys/fs/cgroup/slurm/job_8/memory.max", "1000");
        assertThat(CgroupMemoryLimit.find(root)).isEqualTo(4000);
    }

    @Test
    void onlyTheMemoryControllerCountsInVersion1() throws IOException {
        write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0\n0::/");
        write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1000");
        write("sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "4000");
        write("sys/fs/cgroup/memory/slurm/job_7/step_0/memory.limit_in_bytes", "9223372036854771712");
        assertThat(CgroupMemoryLimit.find(root)).isEqualTo(4000);
    }

    @Test
    void aContainerMayHaveItsOwnCgroupAsTheMount() throws IOException {
        write("proc/self/cgroup", "4:memory:/docker/abc");
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000");
        assertThat(CgroupMemoryLimit.find(root)).isEqualTo(4000);
    }

    @Test
    void aSystemWithNoCgroupsHasNoLimit() {
        assertThat(CgroupMemoryLimit.find(root)).isEqualTo(Long.MAX_VALUE);
    }
}
