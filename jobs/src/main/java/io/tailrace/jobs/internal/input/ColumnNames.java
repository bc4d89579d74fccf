package io.tailrace.jobs.internal.input;

import static java.util.stream.Collectors.joining;

import io.tailrace.internal.error.EditDistance;
import io.tailrace.jobs.JobException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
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
    public static int find(List<String> names, String wanted, Object file) {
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

    /** The name as SQL compares it. */
    public static String fold(String name) {
        char[] letters = name.toCharArray();
        for (int i = 0; i < letters.length; i++) {
            letters[i] = letters[i] >= 'A' && letters[i] <= 'Z' ? (char) (letters[i] - 'A' + 'a') : letters[i];
        }
        return new String(letters);
    }

    /** For each of the first names, its place among the others, or {@link TableColumns#MISSING}. */
    static List<Integer> match(List<String> firstNames, List<String> otherNames) {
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
        return Arrays.stream(places)
                .map(place -> Objects.requireNonNullElse(place, TableColumns.MISSING))
                .toList();
    }

    /** The refusal of a column with two types, which {@code --union-by-name} may be able to widen. */
    public static JobException typesDiffer(
            String column, Object firstType, InputFile first, Object otherType, InputFile other, boolean widens) {
        return JobException.refused(
                "The inputs must have the same columns, but '" + column + "' is " + firstType
                        + " in " + first + " and " + otherType + " in " + other
                        + (widens
                                ? ": give --union-by-name to read both in a wider type."
                                : ", which --union-by-name cannot join without changing a value: convert one, or leave the column out."));
    }

    static JobException lacking(String column, InputFile with, InputFile without) {
        return JobException.refused("The inputs must have the same columns, but '" + column + "' is in " + with
                + " and not in " + without + ": give --union-by-name to read a missing column as nulls.");
    }

    private static int[] matching(List<String> names, Predicate<String> test) {
        return IntStream.range(0, names.size())
                .filter(i -> test.test(names.get(i)))
                .toArray();
    }
}
