package io.tailrace.jobs.internal.worker;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Finds the limit of the process's cgroup and its ancestors. Slurm sets it on an ancestor, where the JVM does not look. */
final class CgroupMemoryLimit {
    private CgroupMemoryLimit() {}

    /**
     * The lowest limit in bytes, or {@link Long#MAX_VALUE} if there is none.
     *
     * @param root the folder that holds {@code proc} and {@code sys}
     */
    static long find(Path root) {
        long limit = Long.MAX_VALUE;
        for (String line : lines(root.resolve("proc/self/cgroup"))) {
            String[] fields = line.split(":", 3);
            if (fields.length == 3 && fields[1].isEmpty()) {
                limit = Math.min(limit, lowest(root.resolve("sys/fs/cgroup"), fields[2], "memory.max"));
            } else if (fields.length == 3 && List.of(fields[1].split(",")).contains("memory")) {
                Path mount = root.resolve("sys/fs/cgroup").resolve(fields[1]);
                limit = Math.min(limit, lowest(mount, fields[2], "memory.limit_in_bytes"));
            }
        }
        return limit;
    }

    /** In a container the mount may be the container's own cgroup, with none of the named folders below it. */
    private static long lowest(Path mount, String cgroup, String file) {
        long limit = Long.MAX_VALUE;
        Path folder = Path.of(mount.toString(), cgroup).normalize();
        for (; folder != null && folder.startsWith(mount); folder = folder.getParent()) {
            for (String value : lines(folder.resolve(file))) {
                // No limit is written as "max", or as a number of 19 digits.
                if (value.matches("\\d{1,18}")) {
                    limit = Math.min(limit, Long.parseLong(value));
                }
            }
        }
        return limit;
    }

    private static List<String> lines(Path file) {
        try {
            return Files.readAllLines(file);
        } catch (IOException absent) {
            return List.of();
        }
    }
}
