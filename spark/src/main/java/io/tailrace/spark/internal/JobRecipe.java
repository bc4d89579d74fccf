package io.tailrace.spark.internal;

import io.tailrace.jobs.Job;
import io.tailrace.jobs.JobOptions;
import java.io.Serializable;
import java.nio.file.Path;

/** Makes the same job in each process, since a job and its options cannot be serialized. */
@FunctionalInterface
public interface JobRecipe extends Serializable {
    /** The job spills to {@code temp}, unless it names a folder. */
    ConfiguredJob make(Path temp);

    /** A job, and the options that its user asked for. */
    record ConfiguredJob(Job job, JobOptions options) {}
}
