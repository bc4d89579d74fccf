package io.tailrace.bench.harness;

import java.util.List;

/**
 * One piece of work, and the systems that each do all of it.
 *
 * @param candidates the first is the one that the others are compared with
 */
public record Case(String name, String description, List<Candidate> candidates) {
    public static Case of(String name, String description, Candidate... candidates) {
        return new Case(name, description, List.of(candidates));
    }
}
