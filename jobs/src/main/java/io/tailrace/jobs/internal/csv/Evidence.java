package io.tailrace.jobs.internal.csv;

import static java.util.stream.Collectors.joining;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the fields of one column look like. Evidence adds up in any order, so the workers' shares do not matter.
 *
 * @param spellings the bit of each {@link Spelling} seen, and the two below
 * @param point the digits, if the decimal separator is a point
 * @param comma the digits, if it is a comma
 * @param example the least field
 * @param textExample the least field that is only text
 */
public record Evidence(long spellings, Digits point, Digits comma, String example, String textExample) {
    public static final Evidence NONE = new Evidence(0, new Digits(0, 0), new Digits(0, 0), "", "");

    /** Some field has a colon, so dates have a time of day. */
    static final long HAS_CLOCK = 1L << 40;

    /** Some field does not fit the user's date format. */
    static final long BREAKS_DATE_FORMAT = 1L << 41;

    /** The most characters seen before and after the decimal separator. */
    record Digits(int whole, int fraction) {
        Digits plus(Digits other) {
            return new Digits(Math.max(whole, other.whole), Math.max(fraction, other.fraction));
        }
    }

    /** Reads what {@link #format} wrote. */
    public static Evidence parse(String text) {
        return of(List.of(text.split("\n", -1)));
    }

    static Evidence of(List<String> parts) {
        int[] digits = parts.subList(1, 5).stream().mapToInt(Integer::parseInt).toArray();
        return new Evidence(
                Long.parseLong(parts.get(0)),
                new Digits(digits[0], digits[1]),
                new Digits(digits[2], digits[3]),
                parts.get(5).replaceAll("\\R", " "),
                parts.get(6).replaceAll("\\R", " "));
    }

    public String format() {
        return Stream.of(spellings, point.whole, point.fraction, comma.whole, comma.fraction, example, textExample)
                .map(String::valueOf)
                .collect(joining("\n"));
    }

    public Evidence plus(Evidence other) {
        return new Evidence(
                spellings | other.spellings,
                point.plus(other.point),
                comma.plus(other.comma),
                least(example, other.example),
                least(textExample, other.textExample));
    }

    boolean has(long bit) {
        return (spellings & bit) != 0;
    }

    Set<Spelling> seen() {
        Set<Spelling> seen = EnumSet.allOf(Spelling.class);
        seen.removeIf(spelling -> !has(spelling.bit()));
        return seen;
    }

    private static String least(String one, String other) {
        return one.isEmpty() || (!other.isEmpty() && other.compareTo(one) < 0) ? other : one;
    }
}
