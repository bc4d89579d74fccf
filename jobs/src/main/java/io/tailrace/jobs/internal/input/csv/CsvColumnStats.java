package io.tailrace.jobs.internal.input.csv;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * What the fields of one column look like. Evidence adds up in any order, so the workers' shares do not matter.
 *
 * @param spellings the bit of each {@link CsvFieldPattern} seen, and the two below
 * @param point the digits, if the decimal separator is a point
 * @param comma the digits, if it is a comma
 * @param example the least field
 * @param textExample the least field that is only text
 */
public record CsvColumnStats(long spellings, Digits point, Digits comma, String example, String textExample) {
    public static final CsvColumnStats NONE = new CsvColumnStats(0, new Digits(0, 0), new Digits(0, 0), "", "");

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

    static CsvColumnStats of(List<String> parts) {
        int[] digits = parts.subList(1, 5).stream().mapToInt(Integer::parseInt).toArray();
        return new CsvColumnStats(
                Long.parseLong(parts.get(0)),
                new Digits(digits[0], digits[1]),
                new Digits(digits[2], digits[3]),
                parts.get(5).replaceAll("\\R", " "),
                parts.get(6).replaceAll("\\R", " "));
    }

    public CsvColumnStats plus(CsvColumnStats other) {
        return new CsvColumnStats(
                spellings | other.spellings,
                point.plus(other.point),
                comma.plus(other.comma),
                least(example, other.example),
                least(textExample, other.textExample));
    }

    boolean has(long bit) {
        return (spellings & bit) != 0;
    }

    Set<CsvFieldPattern> seen() {
        Set<CsvFieldPattern> seen = EnumSet.allOf(CsvFieldPattern.class);
        seen.removeIf(spelling -> !has(spelling.bit()));
        return seen;
    }

    private static String least(String one, String other) {
        return one.isEmpty() || (!other.isEmpty() && other.compareTo(one) < 0) ? other : one;
    }
}
