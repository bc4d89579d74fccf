package io.tailrace.bench.harness;

import java.util.List;

/**
 * One piece of work, and the systems that each do all of it.
 *
 * @param contenders the first is the one that the others are compared with
 */
public record Case(String name, String description, List<Contender> contenders) {
    public static Case of(String name, String description, Contender... contenders) {
        return new Case(name, description, List.of(contenders));
    }
}
