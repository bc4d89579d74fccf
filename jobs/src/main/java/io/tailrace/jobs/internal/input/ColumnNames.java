package io.tailrace.jobs.internal.input;

import static java.util.stream.Collectors.joining;

import io.tailrace.internal.error.EditDistance;
import io.tailrace.jobs.JobException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Finds columns by name: as written, or else in another letter case. */
public final class ColumnNames {
    private static final int MAX_LISTED = 30;

    private ColumnNames() {}

    /** The place of the one column that the user means. */
    public static int find(List<String> names, String wanted, Path file) {
        int[] matches = matching(names, wanted::equals);
        if (matches.length == 0) {
            matches = matching(names, wanted.strip()::equalsIgnoreCase);
        }
        if (matches.length > 1) {
            throw JobException.refused(
                    file + " has " + matches.length + " columns named '" + wanted + "': rename all but one.");
        }
        if (matches.length == 1) {
            return matches[0];
        }
        String advice = names.stream()
                .filter(name -> EditDistance.between(name, wanted) <= Math.max(1, (wanted.length() + 2) / 3))
                .min(Comparator.comparingInt(name -> EditDistance.between(name, wanted)))
                .map(name -> "did you mean '" + name + "'?")
                .orElse("its columns are " + names.stream().limit(MAX_LISTED).collect(joining(", "))
                        + (names.size() > MAX_LISTED ? " and more." : "."));
        throw JobException.refused("There is no column '" + wanted + "' in " + file + ": " + advice);
    }

    /** For each of the first file's columns, its place in the other. */
    public static List<Integer> align(
            List<String> firstNames, InputFile first, List<String> otherNames, InputFile other) {
        Integer[] places = new Integer[firstNames.size()];
        Set<Integer> free =
                new TreeSet<>(IntStream.range(0, otherNames.size()).boxed().toList());
        for (BiPredicate<String, String> same :
                List.<BiPredicate<String, String>>of(String::equals, String::equalsIgnoreCase)) {
            for (int i = 0; i < places.length; i++) {
                for (Iterator<Integer> candidates = free.iterator(); places[i] == null && candidates.hasNext(); ) {
                    int candidate = candidates.next();
                    if (same.test(firstNames.get(i), otherNames.get(candidate))) {
                        places[i] = candidate;
                        candidates.remove();
                    }
                }
            }
        }
        int missing = Arrays.asList(places).indexOf(null);
        if (missing >= 0) {
            throw lacking(firstNames.get(missing), first, other);
        }
        if (!free.isEmpty()) {
            throw lacking(otherNames.get(free.iterator().next()), other, first);
        }
        return List.of(places);
    }

    public static JobException typesDiffer(
            String column, Object firstType, InputFile first, Object otherType, InputFile other) {
        return JobException.refused("The inputs must have the same columns, but '" + column + "' is " + firstType
                + " in " + first.path() + " and " + otherType + " in " + other.path() + ".");
    }

    private static JobException lacking(String column, InputFile with, InputFile without) {
        return JobException.refused("The inputs must have the same columns, but '" + column + "' is in " + with.path()
                + " and not in " + without.path() + ".");
    }

    private static int[] matching(List<String> names, Predicate<String> test) {
        return IntStream.range(0, names.size())
                .filter(i -> test.test(names.get(i)))
                .toArray();
    }
}
