package io.tailrace.jobs.internal.input.csv;

import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;

/** Statistics of one CSV column's fields, by their pattern. They merge in any order, so the workers' shares do not matter. */
record CsvColumnStats(Map<CsvFieldPattern, Fields> fields) {
    static final CsvColumnStats NONE = new CsvColumnStats(Map.of());

    /** The most characters seen before and after the decimal separator. */
    record Digits(int whole, int fraction) {
        Digits plus(Digits other) {
            return new Digits(Math.max(whole, other.whole), Math.max(fraction, other.fraction));
        }
    }

    /**
     * Statistics of some fields.
     *
     * @param flags those that hold for any of the fields
     * @param point the digits, if the decimal separator is a point
     * @param comma the digits, if it is a comma
     * @param example one of the fields, for messages
     * @param file the file that holds the example
     */
    record Fields(int flags, Digits point, Digits comma, String example, String file) {
        static final int HAS_CLOCK = 1;
        static final int HAS_MINUS = 2;
        static final int HAS_POINT_AND_COMMA = 4;
        static final int BREAKS_DATE_FORMAT = 8;

        /** A number has digits that a double would lose. */
        static final int EXCEEDS_DOUBLE = 16;

        static final int NOT_IP_ADDRESS = 32;

        /** The lowest of the flags that say which delimiters the fields' files have. */
        private static final int FIRST_DELIMITER = 64;

        static final Fields NONE = new Fields(0, new Digits(0, 0), new Digits(0, 0), "", "");

        private static final Comparator<Fields> BEST_EXAMPLE_FIRST = Comparator.comparing(
                        (Fields fields) -> fields.example.isEmpty())
                .thenComparing(fields -> !fields.has(BREAKS_DATE_FORMAT))
                .thenComparing(Fields::example)
                .thenComparing(Fields::file);

        /** The flag of a file's delimiter. Any other than these was given for all the files. */
        static int delimitedBy(char delimiter) {
            return FIRST_DELIMITER << (",;\t|".indexOf(delimiter) + 1);
        }

        /** The flags of the delimiters that some of these fields' files have, and none of the others'. */
        int delimitersBeyond(Fields others) {
            return flags & ~others.flags & -FIRST_DELIMITER;
        }

        boolean has(int flag) {
            return (flags & flag) != 0;
        }

        Fields plus(Fields other) {
            Fields best = BEST_EXAMPLE_FIRST.compare(this, other) <= 0 ? this : other;
            return new Fields(
                    flags | other.flags, point.plus(other.point), comma.plus(other.comma), best.example, best.file);
        }
    }

    CsvColumnStats plus(CsvColumnStats other) {
        Map<CsvFieldPattern, Fields> sum = new EnumMap<>(CsvFieldPattern.class);
        sum.putAll(fields);
        other.fields.forEach((pattern, more) -> sum.merge(pattern, more, Fields::plus));
        return new CsvColumnStats(sum);
    }

    Set<CsvFieldPattern> patterns() {
        return fields.keySet();
    }

    Fields of(CsvFieldPattern... patterns) {
        return Arrays.stream(patterns)
                .map(pattern -> fields.getOrDefault(pattern, Fields.NONE))
                .reduce(Fields.NONE, Fields::plus);
    }

    Fields all() {
        return fields.values().stream().reduce(Fields.NONE, Fields::plus);
    }
}
