package io.tailrace.jobs.internal;

import java.util.Map;

/** One worker's part in a job, checked and ready to join the others. */
public interface Plan {
    /** What the workers must agree on, under labels that finish the sentence "The workers differ in ...". */
    Map<String, String> identity();

    /** Does the work. The worker commits the output and finishes the query afterwards. */
    void run(Worker worker) throws Exception;
}
