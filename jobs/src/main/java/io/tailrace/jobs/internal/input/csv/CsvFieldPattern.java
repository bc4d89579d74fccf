package io.tailrace.jobs.internal.input.csv;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;

/** The formats that a CSV field can have. A field has the first one that it matches. */
enum CsvFieldPattern {
    /** A numeral with a leading zero is a code, and stays text. */
    INTEGER(matches("-?(0|[1-9]\\d*)") + CsvFieldPattern.FITS_BIGINT),
    /** A signed number, or a telephone number. */
    PLUS_INTEGER(matches("\\+(0|[1-9]\\d*)") + CsvFieldPattern.FITS_BIGINT),
    LONG_INTEGER(matches("[+-]?[1-9]\\d*")),
    /** Such as 1.234, where the point may group thousands. */
    POINT_OR_GROUP(matches("[+-]?[1-9]\\d{0,2}\\.\\d{3}")),
    COMMA_OR_GROUP(matches("[+-]?[1-9]\\d{0,2},\\d{3}")),
    POINT(matches("[+-]?((0|[1-9]\\d*)?\\.\\d+|[1-9]\\d{0,2}(,\\d{3})+(\\.\\d+)?)")),
    DATE(matches(CsvFieldPattern.ISO_DATE) + " AND TRY_CAST(%1$s AS DATE) IS NOT NULL"),
    COMMA(
            matches(
                    "[+-]?((0|[1-9]\\d*),\\d+|[1-9]\\d{0,2}((\\.\\d{3})+|[ \u00a0\u202f]\\d{3}([ \u00a0\u202f]\\d{3})*(?:,\\d+))(,\\d+)?)")),
    POINT_EXPONENT(matches("[+-]?(\\d\\.?\\d*[eE][+-]\\d{1,3}|\\d+\\.\\d+[eE][+-]?\\d{1,3}|[1-9][eE]\\d{1,2})")
            + " AND isfinite(TRY_CAST(%1$s AS DOUBLE))"
            + " AND (TRY_CAST(%1$s AS DOUBLE) <> 0 OR " + matches("[+-]?[0.]+[eE].*") + ")"),
    COMMA_EXPONENT(matches("[+-]?\\d+,\\d+[eE][+-]?\\d{1,2}")),
    NOT_FINITE(matches("(?i)[+-]?(nan|inf|infinity)")),
    BOOLEAN(matches("(?i)true|false")),
    TIME(matches(CsvFieldPattern.CLOCK + "(\\.\\d{1,6})?") + " AND TRY_CAST(%1$s AS TIME) IS NOT NULL"),
    TIMESTAMP(isoTimestamp("(\\.\\d{1,6})?", "TIMESTAMP")),
    TIMESTAMP_NANOS(isoTimestamp("\\.\\d{7,9}", "TIMESTAMP_NS")),
    INSTANT(isoTimestamp("(\\.\\d{1,6})?" + CsvFieldPattern.ZONE, "TIMESTAMPTZ")),
    INSTANT_NANOS(isoTimestamp("\\.\\d{7,9}" + CsvFieldPattern.ZONE, "TIMESTAMPTZ_NS")),
    /** Such as 03/03/2024. */
    DAY_IS_MONTH(matches(CsvFieldPattern.LOCAL_DATE) + " AND TRY_CAST(" + CsvFieldPattern.DAY_FIRST_AS_ISO
            + " AS TIMESTAMP) = TRY_CAST(" + CsvFieldPattern.MONTH_FIRST_AS_ISO + " AS TIMESTAMP)"),
    /** A date with points always has the day first. */
    DAY_FIRST(matches(CsvFieldPattern.LOCAL_DATE) + " AND " + valid(CsvFieldPattern.DAY_FIRST_AS_ISO)
            + " AND (contains(left(%1$s, 3), '.') OR NOT " + valid(CsvFieldPattern.MONTH_FIRST_AS_ISO) + ")"),
    DAY_OR_MONTH_FIRST(matches(CsvFieldPattern.LOCAL_DATE) + " AND " + valid(CsvFieldPattern.DAY_FIRST_AS_ISO)),
    MONTH_FIRST(matches(CsvFieldPattern.LOCAL_DATE) + " AND " + valid(CsvFieldPattern.MONTH_FIRST_AS_ISO)),
    MONTH_NAME(matches("(\\d\\d?[ -][A-Za-z]{3,9}[ -]|[A-Za-z]{3,9} \\d\\d?, )\\d{4}" + "( " + CsvFieldPattern.CLOCK
                    + ")?")
            + " AND " + CsvFieldPattern.MONTH_NAME_AS_TIMESTAMP + " IS NOT NULL"),
    /** A date with a short year or a twelve-hour clock, which needs --date-format. */
    OTHER_DATE(matches("\\d\\d?/\\d\\d?/\\d\\d(\\d\\d [\\d:]+ ?[AaPp][Mm]| .*)?")),
    TEXT("true");

    static final String DAY_FIRST_AS_ISO =
            "regexp_replace(%1$s, '^(\\d\\d?)[-/.](\\d\\d?)[-/.](\\d{4})', '\\3-\\2-\\1')";
    static final String MONTH_FIRST_AS_ISO =
            "regexp_replace(%1$s, '^(\\d\\d?)[-/.](\\d\\d?)[-/.](\\d{4})', '\\3-\\1-\\2')";
    static final String MONTH_NAME_AS_TIMESTAMP =
            "try_strptime(replace(replace(%1$s, '-', ' '), ',', ''), ['%%d %%b %%Y', '%%d %%B %%Y', '%%b %%d %%Y', '%%B %%d %%Y',"
                    + " '%%d %%b %%Y %%H:%%M:%%S', '%%b %%d %%Y %%H:%%M:%%S', '%%d %%b %%Y %%H:%%M', '%%b %%d %%Y %%H:%%M'])";

    private static final String FITS_BIGINT = " AND (length(%1$s) < 19 OR TRY_CAST(%1$s AS BIGINT) IS NOT NULL)";
    private static final String ISO_DATE = "\\d{4}(-\\d\\d-\\d\\d|/\\d\\d?/\\d\\d?)";
    private static final String CLOCK = "\\d\\d?:\\d\\d:\\d\\d";
    private static final String ZONE = "(Z|[+-]\\d\\d(:?\\d\\d)?)";
    private static final String LOCAL_DATE =
            "\\d\\d?[-/.]\\d\\d?[-/.]\\d{4}([ T]\\d\\d?:\\d\\d(:\\d\\d(\\.\\d{1,6})?)?)?";

    private final String test;

    CsvFieldPattern(String test) {
        this.test = test;
    }

    /** SQL for the {@link #code} of a value's pattern, or null for a null. */
    static String codeOf(String value) {
        return Arrays.stream(values())
                .map(pattern -> " WHEN " + pattern.test.formatted(value) + " THEN " + pattern.code())
                .collect(joining("", "CASE WHEN " + value + " IS NULL THEN NULL", " END"));
    }

    static CsvFieldPattern ofCode(int code) {
        return values()[code];
    }

    @SuppressWarnings("EnumOrdinal") // A code lasts for one statement.
    int code() {
        return ordinal();
    }

    private static String matches(String pattern) {
        return "regexp_full_match(%1$s, '" + pattern + "')";
    }

    private static String valid(String timestamp) {
        return "(TRY_CAST(" + timestamp + " AS TIMESTAMP) IS NOT NULL)";
    }

    private static String isoTimestamp(String tail, String type) {
        return matches(ISO_DATE + "[ T]\\d\\d?:\\d\\d(:\\d\\d)?" + tail) + " AND TRY_CAST(%1$s AS " + type
                + ") IS NOT NULL";
    }
}
