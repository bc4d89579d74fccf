package io.tailrace.bench.harness;

/** One system's way of doing a case. */
public interface Candidate {
    String system();

    /** Starts a new process that does the case, and returns what it achieved. It throws if the result was wrong. */
    Measurement launch(String caseName, LaunchSettings settings) throws Exception;
}
